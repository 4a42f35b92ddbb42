import math
import os
import random
import subprocess
import time
import tracemalloc

import pytest

from sweepjob.metrics.printout import Printout
from tests.support.collecting import collecting, curve
from tests.support.waiting import eventually
from tests.support.wandb_files import BLOCK, EXIT, GAVE_STEP, RunFile, axis, field, framed, old_row, row, summary


@pytest.fixture
def collector(tmp_path):
    with collecting(tmp_path, "wandb") as collector:
        yield collector


@pytest.fixture
def read(tmp_path):
    def read(*records, primary_metric="accuracy", **settings):
        with collecting(tmp_path, "wandb", primary_metric, **settings) as collector:
            RunFile(collector.environment).write(*records)
            return collector.close(killed=False), collector.notes

    return read


def await_curve(collector, expected):
    reports = []
    eventually(lambda: reports.extend(collector.poll()) or curve(reports) == expected, interval=0.001)


def lasting(run, start, end):
    """Dates a run, in seconds since a minute ago."""
    for path, seconds in ((run.folder, start), (run.path, end)):
        os.utime(path, (time.time() - 60 + seconds,) * 2)


@pytest.mark.parametrize("name", ["val/loss", "val.loss"])
@pytest.mark.parametrize("written", [row, old_row])
def test_a_nested_metric_answers_to_both_spellings(read, written, name):
    record = written(val={"loss": 1, "top": {"5": 2}}, train={"tokens": 3})
    reports, _ = read(record, primary_metric=name, progress_metric="train.tokens")
    assert reports == [({name: 1, "val/top/5": 2, "train.tokens": 3}, None)]


@pytest.mark.parametrize("written", [row, old_row])
def test_only_numbers_that_the_script_logged_are_metrics(read, written):
    image = {"width": 8, "_type": "image-file", "boxes": {"size": 9}}
    others = {"image": image, "text": "a", "flag": True, "none": None, "list": [1], "_runtime": 1, "_step": 0}
    assert read(written(accuracy=-math.inf, quoted="0.5", **others)) == (
        [({"accuracy": -math.inf, "quoted": 0.5}, None)],
        (),
    )


@pytest.mark.parametrize("value", [[0.5], "high", {"_type": "histogram", "size": 1}, "9" * 100_000])
def test_a_primary_metric_that_is_no_number_is_named(read, value):
    reports, [note] = read(row(accuracy=value))
    assert (reports, "log one number" in note) == ([], True)


@pytest.mark.parametrize(
    ("before", "logged", "step"),
    [
        ([], {}, None),
        ([GAVE_STEP], {}, 7),
        ([GAVE_STEP], {"step": 2}, 2),
        ([], {"global_step": 2}, 2),
        ([axis("*", "trainer/global_step")], {"trainer/global_step": 3}, 3),
        ([axis("accuracy", "at.epoch"), axis("*", "batch")], {"at": {"epoch": 4}, "batch": 9}, 4),
        ([axis("accuracy", "at.epoch")], {"at.epoch": 4}, 4),
        ([axis("train/*", "batch")], {"batch": 9}, None),
    ],
)
def test_a_step_is_one_that_the_script_gave(read, before, logged, step):
    [report], _ = read(*before, row(logged, accuracy=1, _step=7))
    assert report.step == step


@pytest.mark.parametrize(
    ("kind", "expected"), [("min", [2, 2, 1]), ("max", [2, 6, 6]), ("mean", [2, 4, 3]), ("last", [2, 6, 1])]
)
def test_a_summary_of_a_metric_is_followed_under_wandbs_name(read, kind, expected):
    reports, _ = read(*(row(loss=value) for value in (math.nan, 2, 6, 1)), primary_metric=f"loss.{kind}")
    assert curve(reports, f"loss.{kind}") == pytest.approx([math.nan, *expected], nan_ok=True)


def test_the_summary_adds_only_what_was_never_logged(read):
    assert read(row(accuracy=1), summary(accuracy=9, test=2))[0] == [({"accuracy": 1}, None), ({"test": 2}, None)]
    assert curve(read(summary(accuracy=1), summary(accuracy=2))[0]) == [2]


def test_a_file_that_grows_by_any_pieces_gives_each_row_once(collector):
    rng = random.Random(0)
    sizes = [rng.choice([0, 1, 50, BLOCK - 60, 3 * BLOCK]) + rng.randrange(40) for _ in range(100)]
    run = RunFile(collector.environment)
    data = framed(row(accuracy=index, text="a" * size) for index, size in enumerate(sizes))
    run.path.write_bytes(b"")
    reports, position = collector.poll(), 0
    with run.path.open("ab", buffering=0) as file:
        while position < len(data):
            position += file.write(data[position : position + rng.choice([1, 3, 7, 500, 9000])])
            reports += collector.poll()
    assert (curve(reports + collector.close(killed=False)), collector.notes) == (list(range(100)), ())


@pytest.mark.parametrize("left", range(9))
def test_a_block_may_end_with_any_room_left(collector, left):
    fillers = (row(text="a" * size) for size in range(BLOCK - 60, BLOCK))
    filler = next(each for each in fillers if len(each) == BLOCK - 14 - left)
    RunFile(collector.environment).path.write_bytes(framed([filler, row(accuracy=1)]))
    assert (curve(collector.close(killed=False)), collector.notes) == ([1], ())


def test_a_torn_last_record_costs_only_itself(collector):
    run = RunFile(collector.environment).write(row(accuracy=1), row(accuracy=2))
    os.truncate(run.path, run.path.stat().st_size - 1)
    assert (curve(collector.close(killed=True)), collector.notes) == ([1], ())


@pytest.mark.parametrize("seed", range(20))
def test_damage_never_changes_a_value_and_costs_at_most_a_block(collector, seed):
    rng = random.Random(seed)
    data = bytearray(framed(row(accuracy=index, text="a" * 1000) for index in range(100)))
    place, length = rng.randrange(7, 2 * BLOCK - 2000), rng.choice([1, 2000])
    data[place : place + length] = bytes(byte ^ rng.randrange(1, 256) for byte in data[place : place + length])
    RunFile(collector.environment).path.write_bytes(data)

    values = curve(collector.close(killed=False))
    assert values == sorted(set(values) & set(range(100)))
    assert 60 < len(values) < 100
    assert ["is damaged at byte" in note for note in collector.notes] == [True]


def test_a_record_of_any_bytes_stops_nothing(read):
    rng = random.Random(0)
    noise = [field(number, rng.randbytes(rng.randrange(30))) for number in (2, 3, 11, 12, 17) * 200]
    deep = field(2, field(1, field(1, "deep") + field(16, '{"a":' * 10_000)))
    reports, [note] = read(*noise, deep, row(accuracy=1))
    assert (curve(reports), "could not be decoded" in note) == ([1], True)


@pytest.mark.parametrize(("version", "is_late"), [("0.9.1", True), ("0.30.2", True), ("0.31.0", False), ("1.0", False)])
def test_a_client_that_writes_late_is_named(read, version, is_late):
    _, notes = read(field(11, field(5, version)), row(accuracy=1))
    assert ["Install wandb 0.31" in note for note in notes] == [True] * is_late


def test_another_format_is_named(collector):
    RunFile(collector.environment).path.write_bytes(b":W&B\xe1\xbe\1")
    assert collector.close(killed=False) == []
    assert "does not know" in collector.notes[0]


def test_a_huge_row_gives_its_metrics_in_little_memory(collector):
    many = {f"layer {index}": 0 for index in range(3000)}
    RunFile(collector.environment).write(row({"text": "a" * 20_000_000, **many, "accuracy": 1}))
    tracemalloc.start()
    reports, peak = collector.close(killed=False), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (curve(reports), peak < 3_000_000) == ([1], True)


def test_runs_that_follow_each_other_make_one_curve(collector):
    for index, name in enumerate("ba"):
        lasting(RunFile(collector.environment, name, pid=9 - index).write(row(accuracy=index), EXIT), *[index] * 2)
    await_curve(collector, [0, 1])
    collector.close(killed=False)
    assert ["scoreBy: folds" in note for note in collector.notes] == [True]


@pytest.mark.parametrize("later", [{"pid": 21}, {"pid": 3, "host": "node-1"}])
def test_only_rank_0_counts_in_every_fold(collector, later):
    for fold in (0, 10):
        lasting(RunFile(collector.environment, f"a{fold}", **later).write(row(accuracy=99), EXIT), fold, fold + 5)
        lasting(RunFile(collector.environment, f"b{fold}", pid=20).write(row(accuracy=fold), EXIT), fold + 1, fold + 4)
    assert curve(collector.close(killed=False)) == [0, 10]


@pytest.mark.parametrize(("first", "expected"), [(row(accuracy=1), [1]), (row(loss=1), [2])])
def test_rank_0_is_not_missed_when_it_begins_just_before_another_reports(collector, first, expected):
    later = RunFile(collector.environment, "a", pid=os.getpid() + 1)
    collector.poll()
    rank_0 = RunFile(collector.environment, "b", pid=os.getpid())
    later.write(row(accuracy=2))
    assert collector.poll() == []
    lasting(rank_0.write(first), 0, 120)
    assert curve(collector.close(killed=False)) == expected


def test_a_later_rank_counts_if_rank_0_has_no_score(collector):
    lasting(RunFile(collector.environment, "a", pid=20).write(row(loss=1)), 0, 5)
    lasting(RunFile(collector.environment, "b", pid=21).write(row(accuracy=2)), 0, 5)
    assert curve(collector.close(killed=False)) == [2]


def test_a_restarted_trainer_takes_over_from_one_that_was_killed(collector):
    with subprocess.Popen(["true"]) as gone:
        pass
    lasting(RunFile(collector.environment, "a", pid=gone.pid).write(row(accuracy=1)), 0, 5)
    RunFile(collector.environment, "b", pid=os.getpid()).write(row(accuracy=2))
    await_curve(collector, [1, 2])


def test_ranks_that_share_a_run_are_told_apart(read):
    assert curve(read(row(accuracy=9, rank=1), row(accuracy=1, rank=0))[0]) == [1]


@pytest.mark.parametrize("variables", [{"WANDB_DIR": "shared"}, {}])
def test_trials_that_share_a_folder_read_only_their_own_runs(tmp_path, variables):
    root = tmp_path / variables.get("WANDB_DIR", "")
    with (
        collecting(tmp_path, "wandb", environment=variables) as one,
        collecting(tmp_path, "wandb", environment=variables) as other,
    ):
        RunFile(one.environment, root=root).write(row(accuracy=1))
        RunFile(other.environment, root=root).write(row(accuracy=2))
        RunFile(one.environment, "unmarked", root=root, is_marked=False).write(row(accuracy=3))
        assert [curve(each.close(killed=False)) for each in (one, other)] == [[1], [2]]


@pytest.mark.parametrize("is_marked", [True, False])
def test_an_earlier_attempts_runs_do_not_count_again(tmp_path, is_marked):
    for attempt in (1, 2):
        with collecting(tmp_path, "wandb") as collector:
            RunFile(collector.environment, str(attempt), is_marked=is_marked).write(row(accuracy=attempt))
            assert curve(collector.close(killed=False)) == [attempt]


def test_a_run_anywhere_is_found_once_by_what_the_client_prints(tmp_path):
    log = tmp_path / "log"
    log.touch()
    with log.open("rb") as printed, collecting(tmp_path, "wandb", printout=Printout(printed.fileno())) as collector:
        run = RunFile(collector.environment, root=tmp_path / "a b", is_marked=False).write(row(accuracy=1))
        log.write_text(
            f"wandb: Run data is saved locally in \x1b[35m\x1b[1m{run.folder}\x1b[0m\nwandb sync {run.folder}\n"
        )
        assert curve(collector.close(killed=False)) == [1]


def test_a_script_with_no_run_is_told_why(collector):
    collector.close(killed=False)
    assert ["No W&B run was found" in note for note in collector.notes] == [True]


def test_another_source_points_to_the_runs(tmp_path):
    with collecting(tmp_path) as collector:
        RunFile({}, root=tmp_path / "output", is_marked=False)
    assert "set spec.metrics.source: wandb" in collector.notes[0]
