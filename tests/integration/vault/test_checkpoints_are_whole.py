"""What a courier sends while the trainer runs."""

import io
import itertools
import threading
import time
import zipfile

import pytest

from sweepjob.files import wholeness
from tests.support.vaults import TRIAL, read, watching, write
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.usefixtures("hasty")


def stored(site):
    try:
        return read(site.place / TRIAL)
    except FileNotFoundError:  # It was replaced meanwhile.
        return stored(site)


def soon(check):
    return eventually(check, timeout=20, interval=0.01)


def test_only_changes_are_sent_and_only_when_whole(site):
    container = site.start().container(resumes=True)
    with watching(sender := container.courier()), (container.outputs / "train.log").open("w") as log:
        write(container.outputs, {"base": "same", "model": "one", "optimizer": "one"})
        soon(lambda: stored(site).get("optimizer") == "one")
        inode = (site.place / TRIAL / "base").stat().st_ino

        with (container.outputs / "optimizer").open("w") as half:
            write(container.outputs, {"model": "two"})
            print("t", end="", file=half, flush=True)
            consistently(lambda: stored(site)["model"] == stored(site)["optimizer"] == "one", 0.5)
            half.write("wo")
        soon(lambda: log.write("a line\n") and not log.flush() and stored(site).get("optimizer") == "two")
    sender.save()

    assert stored(site) == read(container.outputs)
    assert (site.place / TRIAL / "base").stat().st_ino == inode
    assert site.desk.told("notice") == [""]


def test_neither_constant_writing_nor_a_file_left_open_stops_checkpoints(site, monkeypatch):
    monkeypatch.setattr(wholeness, "_LEFT_OPEN_SECONDS", 0.1)
    monkeypatch.setattr(wholeness, "REST_SECONDS", 60)
    container, steps = site.start().container(resumes=True), itertools.count()

    def train():
        time.sleep((step := next(steps)) / 1000)  # Ever slower, for a machine that is.
        write(container.outputs, {"draft": str(step)})
        (container.outputs / "draft").rename(container.outputs / "state")
        return stored(site)

    with watching(container.courier()), (container.outputs / "study.db").open("w"):
        assert soon(train).keys() == {"state"}


def archive(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr("data.pkl", text)
    return buffer.getvalue()


def tensors(size):
    header = b'{"__metadata__": {}, "w": {"dtype": "U8", "shape": [%d], "data_offsets": [0, %d]}}' % (size, size)
    return len(header).to_bytes(8, "little") + header + bytes(size)


def test_a_trainer_that_dies_within_a_file_keeps_its_last_checkpoint(site):
    whole = {"a.pt": archive("1" * 900), "b.safetensors": tensors(900), "c.pickle": b"1" * 900}
    torn = {"a.pt": archive("2" * 2000)[:-5], "b.safetensors": tensors(2000)[:-5], "c.pickle": b"2" * 400}
    smaller = {"a.pt": archive("3"), "b.safetensors": tensors(1), "c.pickle": b"3" * 899}
    site.start().save(whole)
    before = stored(site)

    for change in [*({name: content} for name, content in torn.items()), smaller]:
        assert stored(site) == before
        container = site.container(resumes=True)
        (sender := container.courier()).restore()
        write(container.outputs, change)
        sender.save(was_cut_short=True)

    assert stored(site) == read(container.outputs)


def test_the_last_save_waits_for_no_call_that_hangs_and_is_not_undone_by_it(site):
    container, released = site.start().container(resumes=True), threading.Event()

    def permit(ask):
        if len(site.desk.told("checkpoint")) == 2 and ask.purpose == "checkpoint":  # The vault's repetition.
            released.wait()
        return site.desk.go

    site.desk.permit = permit
    with watching(sender := container.courier()):
        write(container.outputs, {"model": "early"})
        soon(lambda: len(site.desk.told("checkpoint")) == 2)
    write(container.outputs, {"model": "last"})
    sender.save()
    released.set()

    consistently(lambda: stored(site) == {"model": "last"}, 0.3)
