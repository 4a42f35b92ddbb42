import io
import math

import pytest
from rich.console import Console

import sweepjob
from sweepjob.api.base import to_datetime
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepPhase
from sweepjob.terminal.estimates import saved_share, seconds_left
from sweepjob.terminal.progress import progress
from sweepjob.terminal.wording import duration
from tests.support.local_sweeps import manifest


def shown(result, *, terminal, **console):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    with progress(Console(file=screen, color_system=None, _environ={}, **console)) as show:
        show(result)
    return screen.getvalue().rpartition("\x1b[2K")[2]  # The last frame.


def stopped_sweep(count):
    sweep = manifest(values=range(count, 0, -1), earlyTermination={"type": "bandit", "slackAmount": 0})
    return sweepjob.simulate(sweep, lambda parameters: [parameters["x"]] * 4)


def test_a_terminal_shows_the_best_and_the_latest_trials_within_its_size():
    lines = shown(stopped_sweep(50), terminal=True, width=80, height=20).splitlines()

    assert len(lines) <= 20
    assert max(map(len, lines[1:-1])) <= 80
    assert "50/50" in lines[0]
    assert lines[2].split()[:4] == ["★", "0", "Succeeded", "50"]
    assert "bandit at 1" in lines[3]
    assert "49 stopped · 38 not shown" in "".join(lines)


@pytest.mark.parametrize("terminal", [True, False])
def test_markup_terminal_codes_and_odd_numbers_stay_harmless(terminal):
    result = sweepjob.simulate(manifest(values=["[/red]\x1b[2J"]), lambda _: [math.nan, -1e308, 1e308])

    text = shown(result, terminal=terminal, width=120)

    assert "[/red]" in text
    assert "\x1b[2J" not in text


def test_time_left_follows_the_pace_so_far():
    done = sweepjob.simulate(manifest(values=range(4)), lambda _: [1] * 10)
    running = {"phase": SweepPhase.RUNNING, "progress": "4/10", "active_seconds": 0, "active_since": to_datetime(0)}
    sweep = done.sweep.model_copy(update={"status": done.sweep.status.model_copy(update=running)})

    assert seconds_left(done.model_copy(update={"sweep": sweep}), to_datetime(20)) == 30
    assert seconds_left(done, to_datetime(20)) is None


def test_time_left_needs_only_some_of_the_trials():
    done = sweepjob.simulate(manifest(values=range(4)), lambda _: [1] * 10)
    running = {"phase": SweepPhase.RUNNING, "progress": "4/10", "active_seconds": 20}
    sweep = done.sweep.model_copy(update={"status": done.sweep.status.model_copy(update=running)})

    assert seconds_left(SweepResult(sweep=sweep, trials=done.trials[:1]), to_datetime(20)) == 30


def test_the_saving_compares_with_full_length_trials():
    assert saved_share([trial.status for trial in stopped_sweep(3).trials]) == (12 - 6) / 12


@pytest.mark.parametrize(("seconds", "text"), [(0.25, "0.2s"), (59.6, "1m00s"), (3725, "1h02m"), (200_000, "2d7h")])
def test_durations_have_two_units(seconds, text):
    assert duration(seconds) == text
