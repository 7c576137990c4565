import pytest

from resight.admin import access
from resight.admin.access import Access, Caller, Right, Tokens
from resight.errors import RequestError
from resight.settings import Settings
from tests.servers import on_both_catalogs


@pytest.fixture
def tokens(stores, monkeypatch):
    monkeypatch.setattr(access, "LEASE_S", 0.02)
    return Tokens(stores.catalog)


@on_both_catalogs
def test_a_name_has_one_token_at_a_time(tokens, stores):
    old = tokens.create("ana", Right.READ | Right.MODERATE, "root").secret
    checker = Access(Settings(api={"host": "0.0.0.0"}), stores.catalog)
    assert checker.caller(old) == Caller("ana", Right.READ | Right.MODERATE)
    with pytest.raises(RequestError, match="already"):
        tokens.create("ana", Right.ADMIN, "root")
    tokens.revoke("ana", "root")
    new = tokens.create("ana", Right.ADMIN, "root").secret
    assert [checker.caller(each) for each in (old, "", new)] == [None, None, Caller("ana", Right.ADMIN)]
    assert new not in str(tokens.all())


def test_many_callers_cost_one_read_of_the_catalog(stores, settings, monkeypatch):
    reads = []
    monkeypatch.setattr(access, "LEASE_S", 60)
    monkeypatch.setattr(access, "_tokens_by_digest", lambda catalog: reads.append(catalog) or {})
    checker = Access(settings, stores.catalog)
    assert all(checker.caller("") for _ in range(100))
    assert len(reads) == 1


@pytest.mark.parametrize("name", ["", " ana", "a\0", "a\nb", "\udce9", "a" * 101])
def test_a_name_must_be_readable_in_the_audit(tokens, name):
    with pytest.raises(RequestError, match="printable"):
        tokens.create(name, Right.READ, "root")
