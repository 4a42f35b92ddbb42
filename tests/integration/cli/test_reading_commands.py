import csv
import io
import json
from pathlib import Path

import pytest
import yaml

from tests.support.local_sweeps import cli, manifest, run


@pytest.fixture
def finished():
    script = 'echo "log of $X"; echo $X > "$SWEEP_OUTPUT_DIR/model"; report $X; [ $X != 9 ]'
    return run(manifest(script, [1, 9, 3]))


def column(text, name):
    header, *rows = map(str.split, text.splitlines())
    return [row[header.index(name)] for row in rows]


def test_list_shows_progress_and_the_best_score(finished, own_folder):
    text = cli("list").stdout

    assert [column(text, name) for name in ("PHASE", "TRIALS", "BEST", "WHERE")] == [
        ["Succeeded"],
        ["3/3"],
        ["3"],
        [str(own_folder)],
    ]
    assert json.loads(cli("list", "-o", "json").stdout)["items"] == [finished.sweep.to_dict()]


def test_trials_come_best_first_and_failed_last(finished):
    assert column(cli("trials", "sweep").stdout, "X") == ["3", "1", "9"]
    assert column(cli("trials", "sweep", "--sort", "index", "--limit", 2).stdout, "X") == ["1", "9"]
    assert column(cli("trials", "sweepjob/sweep", "--phase", "failed").stdout, "WHY") == ["Error"]


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_trials_are_printed_as_one_list(finished, output):
    def items(*options):
        return yaml.safe_load(cli("trials", "sweep", "-o", output, *options).stdout)["items"]

    assert items() == [finished.trials[index].to_dict() for index in (2, 0, 1)]
    assert items("--phase", "paused") == []


def test_csv_keeps_formulas_from_running_and_numbers_as_numbers():
    values = ["=1+1", " @SUM(A1)", "-x", 'a,"b"\nc', -2]
    run(manifest("report -1", values))

    rows = list(csv.DictReader(io.StringIO(cli("trials", "sweep", "--sort=index", "-o", "csv").stdout)))

    assert [row["parameters.x"] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-x", 'a,"b"\nc', "-2"]
    assert {row["score"] for row in rows} == {"-1.0"}


def test_best_has_parameters_metrics_and_outputs(finished):
    best = json.loads(cli("best", "sweep", "-o", "json").stdout)

    assert (best["parameters"], best["metrics"]) == ({"x": 3}, {"accuracy": 3})
    assert Path(best["outputs"]).is_dir()


def test_logs_take_an_index_a_name_or_the_best(finished):
    trials = [["0"], [finished.trials[1].metadata.name], []]

    assert [cli("logs", "sweep", *trial).stdout for trial in trials] == ["log of 1\n", "log of 9\n", "log of 3\n"]
    assert "has no trial 7" in cli("logs", "sweep", 7).stderr


def test_download_copies_a_trials_folder_and_overwrites_nothing(finished):
    assert Path(cli("download", "sweep").stdout.strip(), "model").read_text() == "3\n"
    assert cli("download", "sweep", 0, "--to", "first").exit_code == 0
    assert "not an empty folder" in cli("download", "sweep", 1, "--to", "first").stderr
    assert Path("first/model").read_text() == "1\n"


@pytest.mark.parametrize("command", ["wait", "watch"])
@pytest.mark.parametrize(("sweep", "code"), [(manifest(), 0), (manifest("false"), 3), (manifest(cancel=True), 4)])
def test_the_exit_code_tells_how_the_sweep_ended(command, sweep, code):
    run(sweep)

    assert cli(command, "sweep").exit_code == code


@pytest.mark.parametrize("command", ["trials", "best", "wait", "delete"])
def test_an_unknown_sweep_is_one_line(command):
    done = cli(command, "nope")

    assert done.exit_code == 1
    assert done.stderr.startswith("error: there is no sweep 'nope'")
    assert done.stderr.count("\n") == 1
