"""Real servers for the tests, on loopback."""

import pytest

on_both_catalogs = pytest.mark.parametrize("catalog_url", ["sqlite", "postgres"], indirect=True)
