import json

import pytest
from playwright.sync_api import expect

from tests.support.local_sweeps import cli
from tests.support.recorded import store, sweep_of_curves


def on_gpus(count, token):
    container = {
        "name": "train",
        "env": [{"name": "T", "value": token}],
        "resources": {"limits": {"nvidia.com/gpu": count}},
    }
    return {"template": {"spec": {"containers": [container]}}, "jobMetadata": {"annotations": {"note": token}}}


@pytest.fixture(autouse=True)
def stored(own_folder):
    """Each value takes a second. Today's trials run side by side."""
    in_turn = {"maxTotalTrials": 2, "maxConcurrentTrials": 1}
    store(sweep_of_curves([[1] * 18, [2] * 18], name="old", limits=in_turn, trial=on_gpus(1, "secret-1")), own_folder)
    store(sweep_of_curves([[5] * 18, [3] * 9], name="new", trial=on_gpus(2, "secret-2")), own_folder)


def test_the_best_score_is_set_against_the_gpu_hours_that_all_trials_had_used():
    old, new = json.loads(cli("compare", "old", "new", "-o", "json").stdout)["courses"]
    assert old["steps"] == [pytest.approx([0.005, 1]), pytest.approx([0.01, 2])]
    assert new["steps"] == [pytest.approx([0.01, 3]), pytest.approx([0.015, 5])]


def test_the_command_shows_results_and_differences_but_no_value_of_the_template():
    text = cli("compare", "old", "new").stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert {"Best accuracy 2 5", "GPU-hours 0.01 0.015", "row 1 0", "limits.maxConcurrentTrials 1 4"} <= set(rows)
    assert "trial.template.spec.containers[0].env hidden value 1 hidden value 2" in rows
    assert "objective" not in text
    assert "secret-" not in text


def test_the_command_compares_trials_and_needs_two_things():
    rows = [" ".join(line.split()) for line in cli("compare", "new", "--trial", 0, "--trial", 1).stdout.splitlines()]
    assert {"Score (accuracy) 5 3", "Intervals 18 9", "row 0 1"} <= set(rows)
    assert "name several sweeps" in cli("compare", "new", "new").stderr


def test_a_report_of_several_names_compares_them(visit, own_folder):
    cli("report", "old", "new", "--logs")
    path = own_folder / "old-vs-new.html"
    assert "secret-" not in path.read_text(encoding="utf-8")

    screen = visit(path.as_uri())
    assert screen.plotted("courses", "chart.data.map(({ name, y }) => [name, y.at(-1)])") == [["old", 2], ["new", 5]]
    expect(screen.panel("manifests")).to_contain_text("limits.maxConcurrentTrials14")


def test_the_dashboard_compares_a_sweep_with_another(visit, server):
    screen = visit(server.url, height=900)
    screen.page.get_by_label("Compare with").select_option(label="old")
    expect(screen.panel("results")).to_contain_text("Best accuracy52")
    screen.page.close()
