import pytest

from sweepjob.client import Scope
from sweepjob.dashboard.page import report_html
from tests.support.browser import Screen, chromium
from tests.support.dashboard import serving
from tests.support.own_folder import own_folder  # noqa: F401


# For a module only: while Playwright is running, other tests could not start an event loop.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def report_url(tmp_path_factory):
    def write(result, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        path.write_text(report_html(result, **options), encoding="utf-8")
        return path.as_uri()

    return write


@pytest.fixture
def server(own_folder):
    with serving(Scope(folder=own_folder)) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails if the page logs an error that it does not take out of `errors`."""
    screens = []

    def open_screen(url, **options):
        screens.append(Screen(browser, url, **options))
        return screens[-1]

    yield open_screen
    for screen in screens:
        screen.page.close()
    assert [error for screen in screens for error in screen.errors] == []
