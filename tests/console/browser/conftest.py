from contextlib import nullcontext

import pytest
from playwright.sync_api import expect, sync_playwright

from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.catalog.moderation_schema import claims
from tests import sightings
from tests.console.browser.steps import sign_in
from tests.console.site import ANY_PORT, running
from tests.servers.programs import chromium
from tests.serving import without_waits_or_deadlines

FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, no other event loop can on this thread."""
    program = chromium()
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """One server for a module's tests. Its videos are really decoded and searched, but have no objects."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("resight.api.serving.serve_monitoring", lambda *_, **__: nullcontext())
        sightings.without_networks(patch)
        without_waits_or_deadlines(patch)
        settings = Settings(data=tmp_path_factory.mktemp("data"), api=ANY_PORT, console=ANY_PORT)
        with running(settings) as site:
            site.tokens = {name: site.token(name, "moderate", "admin") for name in ("ana", "ben")}
            site.act_as(site.tokens["ana"])
            yield site


@pytest.fixture
def console(shared_site):
    """The shared server, without the videos, banks and claims of earlier tests."""
    site = shared_site
    for video_id in list(videos.all_ids(site.stores.catalog)):
        site.change("/video/delete", id=video_id)
    for bank in site.banks.listed():
        site.change("/bank/remove", name=bank.name)
    with site.stores.catalog.writing() as connection:
        connection.execute(claims.delete())
    return site


@pytest.fixture
def visit(browser):
    """Open a page in a browser of its own. The test fails if a script breaks, or breaks the policy."""
    contexts, faults = [], []

    def visit(site, path="/", token=None):
        contexts.append(browser.new_context(base_url=site.url, viewport={"width": 1440, "height": 900}))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda question: question.accept())
        page.goto(path)
        if token:
            sign_in(page, token)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
