import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from sweepjob.local import locks
from tests.support.dashboard import ask, path_of
from tests.support.recorded import store, sweep, unstarted, while_running


def test_it_listens_on_loopback_only(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("path", ["/", "/sweeps", "/guess/sweeps", "/%C3%A9/"])
def test_it_answers_nobody_who_lacks_the_secret(server, own_folder, path):
    store(sweep(1), own_folder)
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


def test_other_pages_may_not_read_or_frame_it(server):
    _, _, headers = ask(server, server.prefix, Origin="https://example.com")
    assert "Access-Control-Allow-Origin" not in headers
    assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_a_deleted_sweep_is_an_error_in_words(server, own_folder):
    stored = store(sweep(1), own_folder)
    (listed,) = json.loads(ask(server, f"{server.prefix}sweeps")[1])
    stored.erase()
    status, body, _ = ask(server, f"{server.prefix}sweeps/{listed['key']}")
    assert status == 404
    assert "there is no sweep 'resnet'" in body


def test_an_update_holds_only_what_has_changed(server, own_folder):
    def update(since=""):
        return json.loads(ask(server, f"{path_of(server, 'resnet')}?since={since}")[1])

    result = sweep(30)
    with locks.exclusive(store(while_running(result, 28), own_folder)):
        first = update()
        store(while_running(result, 30), own_folder)
        second = update(first["token"])
        repeated = update(first["token"])

    assert (first["whole"], len(first["trials"])) == (True, 28)
    assert (second["whole"], [trial["index"] for trial in second["trials"]]) == (False, [28, 29])
    assert "compute" in second["sweep"]
    assert "objective" not in second["sweep"]
    # The page may never have got the second.
    assert (repeated["whole"], len(repeated["trials"])) == (True, 30)


def test_the_page_follows_a_sweep_and_keeps_what_the_user_has_set(server, own_folder, visit):
    result = sweep(30)
    screen = visit(server.invitation_url)
    count = screen.page.get_by_role("status")
    expect(screen.page.get_by_role("alert")).to_contain_text("There are no sweeps yet")

    with locks.exclusive(store(unstarted(result), own_folder)):
        expect(count).to_have_text("0 trials")
        store(while_running(result, 12), own_folder)
        expect(count).to_have_text("12 trials")
        screen.drag(screen.tick("batch_size", "64", above=8), screen.tick("batch_size", "64", above=-8))
        screen.page.locator(".sj-axis-name").first.press("ArrowRight")
        for text in ("h1", "tbody tr:first-child td:nth-child(6)"):
            screen.page.locator(text).evaluate("element => getSelection().selectAllChildren(element)")
            selected, trials = screen.page.evaluate("getSelection().toString()"), 20 if text == "h1" else 29
            store(while_running(result, trials), own_folder)
            expect(count).to_contain_text(f"of {trials} trials")
            assert screen.settle().page.evaluate("getSelection().toString()") == selected != ""
        store(result, own_folder)

    matching = sum(trial.spec.parameters["batch_size"] == 64 for trial in result.trials)
    expect(count).to_have_text(f"{matching} of 30 trials")
    assert screen.axis_names()[:2] == ["dropout", "batch_size"]


def test_the_page_switches_between_sweeps_and_says_when_the_command_has_ended(server, own_folder, visit):
    store(sweep(2, name="first"), own_folder)
    with locks.exclusive(store(while_running(sweep(3, name="second"), 3), own_folder)):
        screen = visit(server.url, height=600)
        expect(screen.page.locator("h1")).to_have_text("first")
        screen.page.get_by_label("Sweep", exact=True).select_option(label="second")
        expect(screen.page.get_by_role("status")).to_have_text("3 trials")

        screen.page.get_by_role("button", name="Succeeded").click()
        screen.page.wait_for_url("**/#sweep=second-*&phase=Succeeded")
        screen.page.reload()
        expect(screen.page.get_by_role("button", name="Succeeded")).to_have_attribute("aria-pressed", "true")

        screen.panel("timeline").scroll_into_view_if_needed()
        server.stop()
        expect(screen.page.get_by_role("alert")).to_contain_text("does not answer")
        expect(screen.page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(screen.page.locator("h1")).to_have_text("second")
    screen.page.close()
    screen.errors[:] = [error for error in screen.errors if "ERR_CONNECTION" not in error]
