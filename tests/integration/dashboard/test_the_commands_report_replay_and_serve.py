import json
import shlex
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

import pytest
from click.testing import CliRunner

from sweepjob.cli import main
from tests.support.recorded import store, sweep, sweep_of_curves


def sweepjob(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.fixture(autouse=True)
def stored(own_folder):
    store(sweep(12), own_folder)


def test_report_writes_one_file(own_folder):
    assert sweepjob("report", "resnet", "--output", "out.html").exit_code == 0
    assert "<title>resnet" in (own_folder / "out.html").read_text(encoding="utf-8")
    assert sweepjob("report", "resnet", "--output", "-").stdout_bytes == (own_folder / "out.html").read_bytes()


def test_report_replaces_no_file_that_was_not_named(own_folder):
    (own_folder / "resnet.html").write_text("mine")
    outcome = sweepjob("report", "resnet")
    assert outcome.stderr == "error: cannot write resnet.html (File exists): name the file with --output\n"
    assert (own_folder / "resnet.html").read_text() == "mine"


def test_a_missing_library_is_one_line_with_the_fix():
    code = "import sys; sys.modules['plotly'] = None; from sweepjob.cli import main; main(['report', 'resnet'])"
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    fix = f"{shlex.quote(sys.executable)} -m pip install 'sweepjob[plots]'"
    assert outcome.stderr == f"error: plotly is not installed: run `{fix}`\n"


def test_dashboard_prints_its_address_and_ends_on_ctrl_c():
    command = [sys.executable, "-m", "sweepjob", "dashboard", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=_take_ctrl_c) as process:
        try:
            listed = json.load(build_opener(ProxyHandler({})).open(process.stdout.readline().strip() + "sweeps"))
        finally:
            process.send_signal(signal.SIGINT)
    assert [each["name"] for each in listed] == ["resnet"]
    assert process.returncode == 0


def test_ctrl_c_does_not_wait_for_a_sweep_that_cannot_be_read(own_folder):
    command = [sys.executable, "-m", "sweepjob", "dashboard", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=_take_ctrl_c) as process:
        url = process.stdout.readline().strip()
        with closing(sqlite3.connect(own_folder / ".sweepjob/resnet/sweep.db")) as database:
            database.execute("BEGIN EXCLUSIVE")
            try:
                with pytest.raises(TimeoutError):
                    build_opener(ProxyHandler({})).open(f"{url}sweeps", timeout=1)
            finally:
                process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 0


def _take_ctrl_c():
    """A shell's background jobs inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_dashboard_names_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"error: cannot listen on port {port}" in sweepjob("dashboard", "--port", str(port)).stderr


def test_replay_prints_a_row_for_each_policy_and_what_is_unknown(own_folder):
    bandit = {"type": "bandit", "slackAmount": 1}
    store(sweep_of_curves([[9] * 10, [1] * 10], name="pair", earlyTermination=bandit), own_folder)
    outcome = sweepjob("replay", "pair", "--policy", "median", "--policy", "{type: median, delayEvaluation: 5}")
    rows = [" ".join(line.split()) for line in outcome.stdout.splitlines()[3:]]
    assert rows == [
        "1 45% 9.0s kept 9 0 {type: bandit, slackAmount: 1.0} (as run)",
        "1 45% 9.0s kept 9 0 {type: median}",
        "0 0% to 40% 0.0s to 8.0s kept? 9 1 {type: median, delayEvaluation: 5}",
    ]
    assert "UNKNOWN counts" in outcome.stderr


def test_replay_tries_every_type_of_policy_by_default():
    outcomes = json.loads(sweepjob("replay", "resnet", "-o", "json").stdout)["outcomes"]
    assert {each["policy"]["type"] for each in outcomes} == {"bandit", "median", "truncation", "asha", "adaptive"}


@pytest.mark.parametrize(
    ("policy", "advice"),
    [("medain", "did you mean median?"), ("bandit", "slackFactor"), ("{type:", "not valid YAML"), ("", "a map")],
)
def test_replay_explains_a_bad_policy(policy, advice):
    outcome = sweepjob("replay", "resnet", "--policy", policy)
    assert outcome.exit_code == 1
    assert outcome.stderr.startswith("error: --policy")
    assert advice in outcome.stderr
