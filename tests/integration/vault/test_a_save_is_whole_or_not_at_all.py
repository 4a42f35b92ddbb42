"""SIGKILL at each step, for the vault and for the courier."""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

from sweepjob.files import tree
from sweepjob.files.parcel import Parcel, as_file, write_parcel
from sweepjob.vault.__main__ import open_place
from tests.support.vaults import TRIAL, read, write
from tests.support.waiting import eventually

OLD = {"same": "same", "changed": "old", "gone/x": "old"}
NEW = {"same": "same", "changed": "new", "added": "new"}
# The process kills itself before its nth call that changes a disk or a bucket, or sends.
DIES = """
import itertools, os, sys, threading
calls = itertools.count()
STEPS = {"mkdir", "write", "link", "fsync", "rename", "replace", "unlink", "rmdir", "put", "copy", "delete", "sendall"}
def count(frame, event, function):
    if event == "c_call" and function.__name__ in STEPS and not isinstance(function.__self__, (str, dict)):
        if next(calls) == int(sys.argv[1]):
            os.kill(os.getpid(), 9)
threading.setprofile_all_threads(count)
"""
KILLED_WHILE_WRITING = "import os; os.write = lambda *_: os.kill(os.getpid(), 9)"
REPLACES_THEN_DROPS = f"""
import sys
from sweepjob.files.parcel import Parcel
from sweepjob.vault.__main__ import open_place
place = open_place(sys.argv[2])
place.recover()
{DIES}
place.store("{TRIAL}", Parcel(sys.stdin.buffer), is_last=True)
place.tidy("{TRIAL}")
place.drop("{TRIAL}")
place.tidy("{TRIAL}")
"""


def parcel(folder, files, held=()):
    write(folder, files)
    for name in files:
        os.utime(folder / name, (1, 1))
    entries, contents = tree.read_all(str(folder))
    return b"".join(write_parcel([each._replace(is_enclosed=each.name not in held) for each in entries], contents))


def held_by(place):
    with place.reading(TRIAL) as stored:
        files = [entry for entry in stored.entries if entry.is_file] if stored else []
        return {entry.name: b"".join(stored.contents(entry)).decode() for entry in files}


def everything(site):
    """But for the vault's own lasting files."""
    files = read(site.place) if isinstance(site.place, Path) else site.objects()
    lasting = (".sweepjob/readers", f".sweepjob/indexes/{TRIAL}")
    return {name: text for name, text in files.items() if text is not None and name not in lasting}


def test_a_vault_that_is_killed_at_any_step_has_one_whole_save_and_no_leftovers(any_site, tmp_path):
    old, new = parcel(tmp_path / "old", OLD), parcel(tmp_path / "new", NEW, held=["same"])
    place, outcomes = open_place(str(any_site.place)), []
    for step in itertools.count():
        place.drop(TRIAL) if step else place.recover()
        place.store(TRIAL, Parcel(as_file([old])), is_last=True)
        place.tidy(TRIAL)
        command = [sys.executable, "-c", REPLACES_THEN_DROPS, str(step), any_site.place]
        if (code := subprocess.run(command, input=new, check=False).returncode) == 0:
            break
        assert code == -signal.SIGKILL
        outcomes.append(held_by(place))
        place.recover()
        assert held_by(place) == outcomes[-1]
        assert everything(any_site) == {f"{TRIAL}/{name}": text for name, text in outcomes[-1].items()}

    assert [files for files, _ in itertools.groupby(outcomes)] == [OLD, NEW, {}]


def test_a_courier_that_is_killed_at_any_step_leaves_one_whole_save(site):
    site.start().save(OLD)
    container, outcomes = site.container(), []
    write(container.outputs, NEW | {"large": bytes(2**21)})
    for step in itertools.count():
        if subprocess.run([*container.command(f"{DIES}\ncourier.save()"), str(step)], check=False).returncode == 0:
            break
        outcomes.append(site.restored())

    is_whole = [files for files, _ in itertools.groupby(outcomes)] == [OLD, read(container.outputs)]
    assert is_whole
    assert list(site.place.glob(".sweepjob/drafts/*")) == []


def test_a_copy_to_the_users_claim_that_is_killed_at_any_step_is_restored_whole(site):
    old, new = ({"outputs/model": age, "outputs/optimizer": age} for age in ("old", "new"))
    outcomes = []
    for step in itertools.count():
        first, killed, resumed = [site.container(is_mounted=True, resumes=True) for _ in range(3)]
        killed.outputs = resumed.outputs = first.outputs
        sender = first.courier()
        write(first.workdir, old)
        sender.save()
        edits = "".join(f"(workdir / {name!r}).write_text('new')\n" for name in new)
        command = killed.command(f"courier.restore()\n{edits}{DIES}\ncourier.save()")
        if subprocess.run([*command, str(step)], check=False).returncode == 0:
            break
        resumed.courier().restore()
        outcomes.append(read(resumed.workdir))

    assert [files for files, _ in itertools.groupby(outcomes)] == [old, new]


def test_a_save_outlasts_the_vault_that_began_it(site):
    dying = f"import sweepjob.vault.server, sweepjob.vault.__main__ as vault\n{KILLED_WHILE_WRITING}\nvault.main()"
    container = site.start(python=[sys.executable, "-c", dying]).container()
    write(container.outputs, {"model": bytes(2**24)})

    with subprocess.Popen(container.command("courier.save()")):
        assert site.vault.wait() == -signal.SIGKILL
        site.start()

    assert (site.place / TRIAL / "model").stat().st_size == 2**24
    eventually(lambda: site.desk.holdings[-1].trials == [TRIAL], interval=0.01)
    assert everything(site).keys() == {f"{TRIAL}/model"}
