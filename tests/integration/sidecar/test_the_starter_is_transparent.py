"""The real program, with the sidecar's reader at the other end of its pipe."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hack.paths import ROOT
from sweepjob.metrics.lines import Lines
from sweepjob.metrics.printout import Capture
from sweepjob.metrics.source import TrainerSetup
from sweepjob.metrics.sources.wandb import client
from tests.support.collecting import collecting, curve
from tests.support.local_sweeps import is_alive
from tests.support.prerequisites import run, unavailable
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        unavailable("the starter needs Linux and a C compiler")
    path = tmp_path_factory.mktemp("starter") / "sweepjob-start"
    run("cc", "-std=c2x", "-O2", "-Wall", "-Wextra", "-Werror", "-o", path, ROOT / "starter/starter.c")
    return path


class Pod:
    def __init__(self, program, folder):
        self._program, self.pipe, self.message = program, folder / "pipe", folder / "message"
        os.mkfifo(self.pipe)
        self.message.touch()

    def start(self, *command, captured=True, courier=(), **options):
        words = [self._program, *courier, "/ours", self.message, self.pipe if captured else "", *command]
        return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def finish(self, process, patterns=()):
        """The standard output and error, and the captured curve."""
        options = {"patterns": patterns, "printout": Capture(self.pipe)}
        with collecting(self.pipe.parent, "stdout", **options) as collector, ThreadPoolExecutor() as pool:
            streams, reports = pool.submit(process.communicate), []
            while not streams.done():
                reports += collector.poll()
            return *streams.result(), curve(reports + collector.close(killed=False))


@pytest.fixture
def pod(program, tmp_path):
    return Pod(program, tmp_path)


@pytest.mark.parametrize(
    ("own", "whole"), [({}, "/ours"), ({"PYTHONPATH": ""}, "/ours"), ({"PYTHONPATH": "/a"}, "/a:/ours")]
)
def test_without_a_pipe_it_becomes_the_command_with_a_longer_path(pod, own, whole):
    process = pod.start("/bin/sh", "-c", 'echo $$ "$PYTHONPATH" "$0"', "two words", captured=False, env=own)
    assert process.communicate() == (f"{process.pid} {whole} two words\n", "")


@pytest.mark.parametrize(
    ("brought", "mode"),
    [({}, "offline"), ({"WANDB_API_KEY": "k"}, ""), ({"WANDB_MODE": "online"}, "online")],
)
def test_wandb_goes_offline_if_env_from_has_brought_no_key(pod, brought, mode):
    variables = brought | client.variables(TrainerSetup({}, "/outputs", None, has_env_from=True), "mark")
    process = pod.start("/bin/sh", "-c", "echo $WANDB_MODE", captured=False, env=variables)
    assert process.communicate() == (f"{mode}\n", "")


def test_all_output_reaches_both_the_log_and_the_sidecar(pod):
    script = "for n in range(120): print(('x' * 99 + '\\n') * 1000 + f'accuracy={n}')"
    out, errors, values = pod.finish(pod.start(sys.executable, "-c", script))
    assert (out.count("\n"), errors, values) == (120 * 1001, "", list(range(120)))


def test_the_two_streams_stay_apart_and_their_last_lines_need_no_end(pod):
    script = "printf accu; sleep 0.1; printf 'accuracy=1\\naccuracy=' >&2; sleep 0.1; echo racy=2; printf 3 >&2"
    assert pod.finish(pod.start("sh", "-c", script)) == ("accuracy=2\n", "accuracy=1\naccuracy=3", [1, 2, 3])


def test_patterns_apply(pod):
    assert pod.finish(pod.start("echo", "got 7 right"), [r"got (\d+)"])[2] == [7]


@pytest.mark.parametrize(
    ("script", "code"), [("exit 0", 0), ("exit 3", 3), ("kill -KILL $$", 137), ("exec >&- 2>&-; sleep 0.1; exit 4", 4)]
)
def test_the_exit_code_is_the_trainers(pod, script, code):
    pod.finish(process := pod.start("sh", "-c", script))
    assert process.returncode == code


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_arrive_even_while_the_sidecar_is_stuck(pod, number):
    script = f"""if True:
        import os, signal
        signal.signal({number.value}, lambda *_: os._exit(42))
        print(os.getpid(), flush=True)
        while True:
            print("x" * 1000)
    """
    stuck = os.open(pod.pipe, os.O_RDONLY | os.O_NONBLOCK)
    process = pod.start(sys.executable, "-c", script)
    trainer = int(process.stdout.readline())
    with ThreadPoolExecutor() as pool:
        pool.submit(process.communicate)
        process.send_signal(number)
        try:
            eventually(lambda: not is_alive(trainer))
        finally:
            os.close(stuck)
    assert process.returncode == 42


def test_the_trainer_outlives_the_sidecar(pod):
    sidecar = os.open(pod.pipe, os.O_RDONLY | os.O_NONBLOCK)
    process = pod.start("sh", "-c", "echo up; read go; seq 500000", stdin=subprocess.PIPE)
    process.stdout.readline()
    os.close(sidecar)
    assert (process.communicate("go\n")[0].count("\n"), process.returncode) == (500_000, 0)


def test_a_process_that_is_left_behind_does_not_hold_up_the_end(pod):
    assert pod.finish(pod.start("sh", "-c", "yes >&2 & echo accuracy=1"))[2] == [1]


@pytest.mark.parametrize("captured", [True, False])
def test_a_command_that_cannot_start_is_explained(pod, captured):
    _, errors, _ = pod.finish(process := pod.start("trian", captured=captured))
    assert errors == pod.message.read_text() == 'sweepjob-start: cannot run "trian": No such file or directory\n'
    assert process.returncode == 128


@given(st.lists(st.binary(max_size=6) | st.just(b"\n")))
def test_lines_come_whole_however_they_are_cut(pieces):
    lines = Lines()
    whole = [lines.feed(piece) for piece in pieces]
    assert b"".join(whole) + lines.rest == b"".join(pieces)
    assert all(text.endswith(b"\n") for text in whole if text)
    assert b"\n" not in lines.rest


def test_an_endless_line_keeps_its_start_and_its_last_frame():
    lines = Lines()
    for piece in [b"start", *[b"\rframe" * 10_000] * 100]:
        lines.feed(piece)
    line = lines.feed(b"\rlast\n")
    assert (line[:5], line[-6:], len(line) < 2**21) == (b"start", b"\rlast\n", True)


def with_courier(folder, script):
    """The starter passes Python's options, which this stand-in ignores."""
    (program := folder / "courier").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return {"courier": ["--courier", program, "{}", "1"], "captured": False}


ACCOMPANIES = "echo restored; printf x >&0; echo saved $(head -c 1 | od -An -tu1)"


@pytest.mark.parametrize("code", [0, 7])
def test_the_courier_comes_before_and_after_the_trainer_and_learns_whether_it_failed(pod, tmp_path, code):
    process = pod.start("sh", "-c", f"echo trained; exit {code}", **with_courier(tmp_path, ACCOMPANIES))

    assert process.communicate()[0].splitlines() == ["restored", "trained", f"saved {int(code != 0)}"]
    assert process.returncode == code


def test_a_trainer_that_ignores_sigterm_is_killed_after_its_own_grace_period(pod, tmp_path):
    process = pod.start("sh", "-c", "trap '' TERM; echo deaf; sleep 600", **with_courier(tmp_path, ACCOMPANIES))
    assert [process.stdout.readline() for _ in range(2)] == ["restored\n", "deaf\n"]

    process.terminate()

    assert (process.communicate()[0], process.returncode) == ("saved 1\n", 128 + signal.SIGKILL)


@pytest.mark.parametrize(("courier_code", "printed", "code"), [(1, "trained\n", 0), (3, "", 128)])
def test_only_a_lost_checkpoint_keeps_the_trainer_from_starting(pod, tmp_path, courier_code, printed, code):
    process = pod.start("echo", "trained", **with_courier(tmp_path, f"exit {courier_code}"))

    assert (process.communicate()[0], process.returncode) == (printed, code)
