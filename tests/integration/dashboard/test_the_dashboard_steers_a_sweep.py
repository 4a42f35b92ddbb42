from pathlib import Path

import pytest
from playwright.sync_api import expect

import sweepjob
from sweepjob.client import Scope
from sweepjob.local import locks
from sweepjob.local.store import Store
from tests.support.dashboard import order, serving
from tests.support.local_sweeps import cli, manifest, phases, running
from tests.support.recorded import store, sweep, while_running
from tests.support.waiting import eventually

SUSPEND = {"action": "suspend", "uid": "resnet"}


@pytest.fixture
def stored(own_folder):
    limits = {"maxTotalTrials": 2, "timeout": "1h"}
    with locks.exclusive(unfinished := store(while_running(sweep(2, limits=limits), 2), own_folder)):
        yield unfinished


def test_a_real_sweep_is_watched_and_steered_from_the_page(visit):
    def press(label, within=None):
        (within or page).get_by_role("button", name=label).click()

    more = Path("more").resolve()
    script = f'seq 1200; printf "10%%\\r100%%\\n"; report $X; until [ -e {more} ]; do sleep 0.1; done; echo later'
    spec = manifest(f"{script}; sleep 600", values=(1, 2, 3), limits={"maxTotalTrials": 2, "maxConcurrentTrials": 1})
    with running(spec) as process, serving(Scope(folder=Path.cwd())) as server:
        eventually(Store(Path.cwd(), "sweep").exists)
        handle = sweepjob.get("sweep", local=True)
        page = visit(server.url, height=900, permissions=["clipboard-read", "clipboard-write"]).page
        details, dialog, log = page.get_by_label("Trial details"), page.get_by_role("dialog"), page.locator("pre div")

        page.locator("[data-tile=best] button").click()
        expect(log.last).to_have_text("100%")
        more.touch()
        expect(log.last).to_have_text("later")
        page.get_by_label("Search the log").fill("111")
        expect(log).to_have_text(["111", *map(str, range(1110, 1120))])

        copied = {}
        for label in ("Arguments", "Hydra overrides", "Folder", "Download command"):
            press(label)
            expect(details.locator("code")).to_have_text(
                details.get_by_role("button", name=label).get_attribute("title")
            )
            copied[label] = page.evaluate("navigator.clipboard.readText()")
        assert (copied["Arguments"], copied["Hydra overrides"]) == ("--x=1", "x=1")
        Path(copied["Folder"], "model").touch()
        assert Path(cli(*copied["Download command"].split()[1:]).stdout.strip(), "model").exists()

        press("Stop…")
        page.keyboard.press("Enter")  # The focus starts on the harmless answer.
        expect(dialog).to_have_count(0)
        assert Store(Path.cwd(), "sweep").stops() == []
        press("Stop…")
        press("Stop the trial", dialog)
        eventually(lambda: phases(handle.result()) == ["Stopped", "Running"])
        press("Retry…")
        press("Retry the trial", dialog)
        eventually(lambda: handle.trial(0).status.discarded_attempts == 1)
        details.get_by_label("Attempt", exact=True).select_option("1")
        expect(log).to_have_count(11)
        press("Close details")

        press("Suspend")
        eventually(lambda: handle.sweep().spec.suspend)
        press("Resume")
        eventually(lambda: not handle.sweep().spec.suspend)
        press("Raise a limit")
        for name, value in (("maxTotalTrials", "3"), ("maxConcurrentTrials", "3")):
            dialog.get_by_label(name).fill(value)
        press("Raise", dialog)
        eventually(lambda: phases(handle.result()) == ["Running", "Running", "Running"])

        press("Cancel…")
        press("Cancel the sweep", dialog)
        expect(page.locator(".sj-top .sj-phase")).to_have_text("Cancelled")
        process.wait()
        page.close()


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Origin": None}, {"Content-Type": "text/plain"}],
)
def test_another_page_cannot_steer_even_with_the_secret(server, stored, headers):
    assert order(server, "resnet", SUSPEND, **headers)[0] == 403
    assert not stored.sweep().spec.suspend
    assert order(server, "resnet", SUSPEND)[0] == 200
    assert stored.sweep().spec.suspend


def test_a_read_only_dashboard_takes_no_orders(stored, own_folder):
    with serving(Scope(folder=own_folder), read_only=True) as server:
        assert order(server, "resnet", SUSPEND)[0] == 404
    assert not stored.sweep().spec.suspend


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([], "an order is a JSON object"),
        (SUSPEND | {"action": "delete"}, "action"),
        (SUSPEND | {"uid": "of-a-deleted-one"}, "another sweep has taken the name"),
        (SUSPEND | {"action": "stop"}, "has no trial"),
        (SUSPEND | {"action": "raise", "limits": {"timeout": "59m"}}, "timeout is 1h, and can only be raised"),
        (SUSPEND | {"action": "raise", "limits": {"timeout": "soon"}}, "not a duration"),
        (SUSPEND | {"action": "raise", "limits": {"trialTimeout": "1s"}}, "no limit trialTimeout to raise"),
    ],
)
def test_a_bad_order_is_explained_and_changes_nothing(server, stored, body, cause):
    before = stored.sweep()
    status, answer = order(server, "resnet", body)
    assert status >= 400
    assert cause in answer
    assert stored.sweep() == before
