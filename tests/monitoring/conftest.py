import pytest

from tests.servers.chromium import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens a status page. A script error, blocked asset or request elsewhere fails the test."""
    faults = []

    def open_(service, has_own_clock=False, **options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said))
        page.on("request", lambda sent: sent.url.startswith(service.url) or faults.append(sent.url))
        if has_own_clock:
            page.clock.install(time=0)
            page.clock.pause_at(3600)
        page.goto(service.url)
        return page

    yield open_
    for context in browser.contexts:
        context.close()
    assert faults == []
