import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sweepjob import SweepWidget
from sweepjob.dashboard import report_html
from sweepjob.dashboard.view import view_json
from tests.support.local_sweeps import cli, manifest, run
from tests.support.recorded import sweep

SECRET = "s3cr3t-of-the-trainer"
QUOTING = {
    "a trial's log": {"script": f"echo {SECRET}; report $X"},
    "a crash, and the sweep that it ends": {"script": f"echo ValueError: {SECRET}; exit 3"},
    "the trials that a crash cancels": {
        "script": f"[ $X = 1 ] || sleep 60; echo {SECRET}; exit 3",
        "limits": {"maxConcurrentTrials": 3, "maxFailedTrials": 0},
    },
    "a line that gave no metric": {"script": f"echo the accuracy of {SECRET}", "metrics": {"source": "stdout"}},
    "a refused report": {"script": f'echo {SECRET} >> "$SWEEP_METRICS_FILE"; report $X'},
}


@pytest.mark.parametrize("quoted_in", QUOTING)
def test_nothing_that_a_trainer_printed_is_passed_on(quoted_in):
    result = run(manifest(**QUOTING[quoted_in]))

    assert SECRET not in report_html(result)
    assert SECRET not in cli("report", "sweep", "--local", "--output", "-").stdout
    assert SECRET not in SweepWidget(result).view
    assert SECRET in report_html(result, logs=True)
    assert SECRET in cli("report", "sweep", "--local", "--logs", "--output", "-").stdout
    assert SECRET in SweepWidget(result, logs=True).view


@pytest.mark.parametrize("options", [[], ["--logs"]])
def test_a_failure_shows_its_reason_and_exit_code_either_way(visit, options):
    run(manifest(f"echo ValueError: {SECRET}; exit 37", values=[1]))
    cli("report", "sweep", "--local", *options)

    screen = visit(Path("sweep.html").resolve().as_uri()).settle()
    screen.panel("table").locator("tbody tr").first.click()

    details = screen.page.get_by_label("Trial details")
    expect(details).to_contain_text("Exit code37")
    expect(details).to_contain_text(SECRET if options else "Error. The message is left out")
    expect(details.locator("pre:visible")).to_have_count(len(options))
    assert (SECRET in screen.page.content()) == bool(options)


def test_a_policys_verdict_and_the_sweeps_ending_stay():
    result = sweep(20)

    view = json.loads(view_json(result))

    assert view["message"] == result.sweep.status.message
    stopped = [trial for trial in result.trials if trial.status.phase == "Stopped"]
    assert stopped
    assert [view["trials"][trial.spec.index]["message"] for trial in stopped] == [t.status.message for t in stopped]
