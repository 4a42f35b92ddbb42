import asyncio
import json
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from sweepjob.client import Scope, list_sweeps
from sweepjob.dashboard.server import DashboardServer
from sweepjob.local import locks
from tests.support.recorded import store, sweep, unstarted, while_running


@pytest.fixture
def server(tmp_path):
    """`stop()` ends it early."""
    running = DashboardServer(lambda: [each.handle for each in list_sweeps(Scope(folder=tmp_path))])
    loop = asyncio.new_event_loop()
    serving = loop.create_task(running.serve())
    thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([serving]),))

    def stop():
        loop.call_soon_threadsafe(serving.cancel)
        thread.join()

    running.stop = stop
    thread.start()
    yield running
    stop()
    loop.close()


def ask(server, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(server.url).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def test_it_listens_on_loopback_only(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("path", ["/", "/sweeps", "/guess/sweeps", "/%C3%A9/"])
def test_it_answers_nobody_who_lacks_the_secret(server, tmp_path, path):
    store(sweep(1), tmp_path)
    status, body, headers = ask(server, path)
    assert (status, headers["X-Content-Type-Options"]) == (403, "nosniff")
    assert "resnet" not in body
    assert server.prefix not in body


@pytest.mark.parametrize(
    ("host", "expected"), [("localhost:9000", 200), ("example.com", 403), ("127.0.0.1.example.com:80", 403)]
)
def test_it_answers_only_to_the_names_of_loopback(server, host, expected):
    assert ask(server, f"{server.prefix}sweeps", Host=host)[0] == expected


def test_the_address_on_the_browsers_command_line_works_only_once(server):
    path = urlsplit(server.invitation_url).path
    assert ask(server, path)[2]["Location"] == server.prefix
    assert ask(server, path)[0] == 403


def test_other_pages_may_not_read_or_frame_it_and_nothing_can_be_changed(server):
    _, _, headers = ask(server, server.prefix, Origin="https://example.com")
    assert "Access-Control-Allow-Origin" not in headers
    assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    assert ask(server, f"{server.prefix}sweeps", "POST")[0] == 405


def test_a_deleted_sweep_is_an_error_in_words(server, tmp_path):
    stored = store(sweep(1), tmp_path)
    (listed,) = json.loads(ask(server, f"{server.prefix}sweeps")[1])
    stored.erase()
    status, body, _ = ask(server, f"{server.prefix}sweeps/{listed['key']}")
    assert status == 404
    assert "there is no sweep 'resnet'" in body


def test_the_page_follows_a_sweep_and_keeps_what_the_user_has_set(server, tmp_path, visit):
    result = sweep(30)
    screen = visit(server.invitation_url)
    count = screen.page.get_by_role("status")
    expect(screen.page.get_by_role("alert")).to_contain_text("there are no sweeps yet")

    with locks.exclusive(store(unstarted(result), tmp_path)):
        expect(count).to_have_text("0 trials")
        store(while_running(result, 12), tmp_path)
        expect(count).to_have_text("12 trials")
        screen.drag(screen.tick("batch_size", "64", above=8), screen.tick("batch_size", "64", above=-8))
        screen.page.locator(".sj-axis-name").first.press("ArrowRight")
        store(result, tmp_path)

    matching = sum(trial.spec.parameters["batch_size"] == 64 for trial in result.trials)
    expect(count).to_have_text(f"{matching} of 30 trials")
    assert screen.axis_names()[:2] == ["dropout", "batch_size"]


def test_the_page_switches_between_sweeps_and_says_when_the_command_has_ended(server, tmp_path, visit):
    store(sweep(2, name="first"), tmp_path)
    with locks.exclusive(store(while_running(sweep(3, name="second"), 3), tmp_path)):
        screen = visit(server.url)
        expect(screen.page.locator("h1")).to_have_text("first")
        screen.page.get_by_label("Sweep", exact=True).select_option(label="second")
        expect(screen.page.get_by_role("status")).to_have_text("3 trials")

        server.stop()
        expect(screen.page.get_by_role("alert")).to_contain_text("does not answer")
    expect(screen.page.locator("h1")).to_have_text("second")
    screen.page.close()
    screen.errors[:] = [error for error in screen.errors if "ERR_CONNECTION" not in error]
