import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX import SummaryWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.tensorboard.events import EventFile
from tests.support.collecting import collecting, curve

RECORDED = Path(__file__).parent / "event_files"


def write(path, *values, tag="accuracy"):
    """Each value is a number, or the bytes of a record."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = RecordWriter(str(path))
    for step, value in enumerate(values):
        event = value if isinstance(value, bytes) else Event(step=step, summary=scalar(tag, value)).SerializeToString()
        writer.write(event)
    writer.close()
    return path


def name(host="host", pid=".7.0", time=1):
    return f"events.out.tfevents.{time}.{host}{pid}"


@pytest.mark.parametrize(
    ("library", "metric", "values"),
    [
        ("pytorch", "Accuracy/val", [0.5, 0.95, 0.75]),
        ("pytorch", "Loss/val", [3, 2, 1]),
        ("pytorch", "new style", [0.1, 0.2, 0.3]),
        ("keras", "validation/epoch_loss", [4, 4]),
        ("keras", "train/epoch_loss", [1, 1]),
        ("keras", "epoch_loss", []),
    ],
)
def test_files_recorded_from_real_libraries_are_read(tmp_path, library, metric, values):
    with collecting(tmp_path, "tensorboard", metric, path="logs") as collector:
        shutil.copytree(RECORDED / library, tmp_path / "logs/run")
        assert curve(collector.close(killed=False), metric) == values
        assert collector.notes == ()


def test_a_live_writer_gives_steps_and_only_scalars(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        with SummaryWriter(str(tmp_path / "output/runs/today")) as writer:
            for step in range(2):
                writer.add_scalar("accuracy", 0.95, step)
                writer.add_histogram("weights", np.arange(9), step)
                writer.add_text("note", "text", step)
                writer.add_scalar("loss", step, step)
            writer.add_scalars("f1", {"val": 0.5}, 1)
        reports = collector.close(killed=False)
    assert sorted(reports, key=repr) == [
        Report({"accuracy": 0.95, "loss": 0}, 0),
        Report({"accuracy": 0.95, "loss": 1}, 1),
        Report({"f1/val": 0.5}, 1),
    ]


@given(st.lists(st.floats(width=32, allow_nan=False), max_size=5), st.integers(1, 60))
def test_it_does_not_matter_where_writes_are_cut(tmp_path_factory, values, size):
    path = write(tmp_path_factory.mktemp("cut") / name(), *values)
    content, file, scalars = path.read_bytes(), EventFile(path), []
    for end in range(0, len(content) + size, size):
        path.write_bytes(content[:end])
        scalars += file.read() or []
    assert [np.float32(scalar.value) for scalar in scalars] == values


@given(st.binary(max_size=30))
def test_a_record_that_is_no_event_costs_no_other(tmp_path_factory, record):
    scalars = EventFile(write(tmp_path_factory.mktemp("odd") / name(), 1, record, 2)).read()
    assert [scalar.value for scalar in scalars if scalar.tag == "accuracy"] == [1, 2]


def test_a_large_record_is_skipped(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        write(tmp_path / "output" / name(), 1, bytes(300_000), 2)
        assert curve(collector.close(killed=False)) == [1, 2]


def test_a_damaged_file_keeps_its_start_and_gets_a_note(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        with write(tmp_path / "output" / name(), 1).open("ab") as file:
            file.write(b"not a record at all")
        assert curve(collector.close(killed=False)) == [1]
        assert "damaged at byte" in collector.notes[0]


def test_a_new_attempt_leaves_the_files_of_an_earlier_one(tmp_path):
    write(tmp_path / "output" / name(time=1), 1)
    with collecting(tmp_path, "tensorboard") as collector:
        write(tmp_path / "output" / name(time=2), 2)
        assert curve(collector.close(killed=False)) == [2]


def test_a_file_from_a_trainer_that_was_quicker_than_its_sidecar_counts(tmp_path):
    os.utime(write(tmp_path / "output" / name(time=1), 1), (0, 0))
    write(tmp_path / "output" / name(time=2), 2)
    with collecting(tmp_path, "tensorboard", since=time.time() - 600) as collector:
        assert curve(collector.close(killed=False)) == [2]


def test_pods_that_share_a_folder_read_their_own_files(tmp_path):
    with collecting(tmp_path, "tensorboard", path="runs", shares_path=True) as collector:
        write(tmp_path / "runs" / name(socket.gethostname() + "0"), 1)
        write(tmp_path / "runs" / name(socket.gethostname()), 2)
        assert curve(collector.close(killed=False)) == [2]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_processes_that_share_a_folder_read_their_own_files(tmp_path):
    with collecting(tmp_path, "tensorboard", path="runs", shares_path=True) as collector:
        write(tmp_path / "runs" / name(pid=f".{os.getpid()}.0"), 9)
        write(tmp_path / "runs" / name(pid=""), 9)
        unsigned = write(tmp_path / "runs" / name(pid="", time=2), 1, tag="loss")
        # The shell's child holds the file open, as tensorboardX does.
        command = ["sh", "-c", "sh -c 'echo $$; read line' 3<\"$0\"; true", unsigned]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trainer:
            child = int(trainer.stdout.readline())
            collector.source.started(trainer.pid)
            assert collector.poll() == [Report({"loss": 1}, 0)]
        write(tmp_path / "runs" / name(pid=f".{child}.0", host="another-worker"), 9)
        write(tmp_path / "runs" / name(pid=f".{child}.0.v2", host=socket.gethostname()), 2)
        assert collector.close(killed=False) == [Report({"accuracy": 2}, 0)]
        assert collector.notes == ()


def test_a_shared_folder_with_only_others_files_is_a_note(tmp_path):
    with collecting(tmp_path, "tensorboard", path="runs", shares_path=True) as collector:
        write(tmp_path / "runs" / name("another-pod"), 1)
        assert collector.close(killed=False) == []
        assert "write to $SWEEP_OUTPUT_DIR, and remove spec.metrics.path" in collector.notes[0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (name(pid=".7.0", time=2), name(pid=".8.0")),
        (name(pid=".9.0"), name(pid=".10.0")),
        (f"rank_0/{name(pid='', time=2)}", f"rank_1/{name(pid='')}"),
        (f"b/{name(pid='.7.0')}", f"a/{name(pid='.8.0')}"),
        (name(socket.gethostname(), pid=".9.0"), name("another-pod", pid=".8.0")),
    ],
)
def test_only_rank_0_counts_though_another_flushes_first(tmp_path, first, second):
    with collecting(tmp_path, "tensorboard") as collector:
        write(tmp_path / "output" / first)
        write(tmp_path / "output" / second, 5, 6, 7)
        assert collector.poll() == []
        write(tmp_path / "output" / first, 1, 2)
        assert curve(collector.close(killed=False)) == [1, 2]
        assert collector.notes == ()


def test_a_later_process_counts_if_the_first_gives_no_score(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        write(tmp_path / "output" / name(pid=".7.0"), 9, tag="loss")
        write(tmp_path / "output" / name(pid=".9.0"), 1, 2)
        write(tmp_path / "output" / name(pid=".10.0"), 5, 6, 7)
        assert curve(collector.close(killed=False)) == [1, 2]


def test_a_process_that_takes_over_adds_its_new_steps(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        os.utime(write(tmp_path / "output" / name(pid=".7.0"), 1, 2), (5, 5))
        write(tmp_path / "output" / name(pid=".8.0", time=9), 5, 6, 3)
        assert curve(collector.close(killed=False)) == [1, 2, 3]


def test_a_folder_named_after_a_low_rank_adapter_is_read_at_once(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        write(tmp_path / "output/rank_8" / name(), 1, 2)
        assert curve(collector.poll()) == [1, 2]


def test_hugging_faces_epoch_is_the_epoch(tmp_path):
    with collecting(tmp_path, "tensorboard") as collector:
        write(tmp_path / "output" / name(), 0.9, Event(summary=scalar("train/epoch", 0.5)).SerializeToString())
        assert collector.poll() == [Report({"accuracy": 0.9, "train/epoch": 0.5, "epoch": 0.5}, 0)]


@pytest.mark.parametrize(("metric", "values", "notes"), [("accuracy", [1], 1), ("fold_1/accuracy", [2], 0)])
def test_curves_in_two_folders_are_never_mixed(tmp_path, metric, values, notes):
    with collecting(tmp_path, "tensorboard", metric) as collector:
        write(tmp_path / "output/fold_0" / name(time=1), 1)
        write(tmp_path / "output/fold_1" / name(time=2), 2)
        assert curve(collector.close(killed=False), metric) == values
        assert ["primaryMetric: 'fold_1/accuracy'" in note for note in collector.notes] == [True] * notes


def test_no_files_is_a_note(tmp_path):
    with collecting(tmp_path, "tensorboard", path="missing") as collector:
        assert collector.close(killed=False) == []
        assert "spec.metrics.path" in collector.notes[0]


def test_event_files_under_another_source_are_pointed_out(tmp_path):
    with collecting(tmp_path, "push") as collector:
        write(tmp_path / "output/logs" / name(), 1)
        assert collector.close(killed=False) == []
        assert "spec.metrics.source: tensorboard" in collector.notes[0]
