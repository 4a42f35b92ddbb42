"""What a courier takes from a container, and gives back to the next."""

import io
import os
import random
import socket
import stat
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from sweepjob.client.unpacking import unpack
from sweepjob.errors import SweepError
from sweepjob.files import copying, permits, tree
from sweepjob.files.courier import Courier
from sweepjob.files.parcel import write_parcel
from sweepjob.files.protocol import Permit
from sweepjob.process.folders import Mirror, Rewritten
from sweepjob.vault.place import NOTHING_STORED
from tests.support.vaults import TRIAL, read, write

ODD = {
    "model.pt": random.Random(0).randbytes(9_000_000),
    "empty": "",
    "no files": None,
    "a b%20#?*é+&<": "signs",
    "two\nlines": "1",
    "back\\slash": "2",
    os.fsdecode(b"latin-\xe9/inner"): "3",
    "latest": Path("model.pt"),
    "wandb/debug.log": Path("/etc/passwd"),
    "loop": Path(),
    "run.sh": "#!/bin/sh",
}


def test_odd_files_come_back_as_they_were(any_site):
    first, second = any_site.start().container(), any_site.container()
    sender = first.courier()
    write(first.outputs, ODD)
    (first.outputs / "run.sh").chmod(0o700)
    expected = read(first.outputs)
    os.mkfifo(first.outputs / "pipe")
    with chdir(first.outputs), socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")

    sender.save()
    second.courier().restore()

    is_same = read(second.outputs) == expected
    assert is_same
    assert [name for name in ("run.sh", "model.pt") if os.access(second.outputs / name, os.X_OK)] == ["run.sh"]
    assert (second.outputs / "empty").stat().st_mtime_ns == (first.outputs / "empty").stat().st_mtime_ns
    assert (any_site.desk.told("saved"), any_site.desk.told("trouble")) == ([""], [])


def test_what_is_unpacked_is_packed_again(any_site, tmp_path):
    def vault(verb, **options):
        command = [sys.executable, "-m", "sweepjob.vault", verb, any_site.place, TRIAL]
        return subprocess.run(command, capture_output=True, check=False, **options)

    write(tmp_path / "given", ODD)
    parcel = b"".join(write_parcel(*tree.read_all(str(tmp_path / "given"))))

    assert vault("unpack", input=parcel[:-1]).stderr == b"the files were cut off\n"
    assert vault("pack").returncode == NOTHING_STORED
    assert vault("unpack", input=parcel).returncode == 0
    unpack(io.BytesIO(vault("pack").stdout), tmp_path / "got")

    (tmp_path / "given/wandb/debug.log").unlink()  # A download has no link that leads out.
    is_same = read(tmp_path / "got") == read(tmp_path / "given")
    assert is_same


def test_each_file_goes_back_to_where_it_was_written_and_any_user_can_read_it(site):
    errand = {"paths": ["outputs", "runs/best", "model.pt"], "resumes": True}
    first, second = site.start(umask=0o077).container(**errand), site.container(**errand)
    sender = first.courier()
    work = {"outputs/x": "work", "runs/best/y": "work", "model.pt": "work"}
    output = {"outputs/x": "output", "runs": "output", "SWEEP_OUTPUT_DIR/z": "output", "plain": "output"}
    write(first.workdir, work | {"runs/other": "not kept"})
    write(first.outputs, output)
    (first.outputs / "plain").chmod(0o600)

    sender.save()
    second.courier().restore()

    assert (read(second.workdir), read(second.outputs)) == (work, output)
    assert read(site.place / TRIAL).items() > (work | {"plain": "output"}).items()
    assert {stat.S_IMODE(path.stat().st_mode) for path in site.place.glob(f"{TRIAL}/**")} == {0o644, 0o755}


def test_only_the_trials_own_work_is_taken_from_a_mirror(site, tmp_path):
    project = {"outputs/old": "old", "outputs/edited": "old", "outputs/large": bytes(2**21), "outputs/idle/x": "old"}
    write(tmp_path / "project", project)
    first, second = [site.container(resumes=True) for _ in range(2)]
    for container in (first, second):
        container.workdir = Mirror(tmp_path / "project", container.workdir / "mirror", Rewritten()).folder
    sender = first.courier()
    (first.workdir / "outputs/large").unlink()
    write(first.workdir, work := {"outputs/edited": "new", "outputs/deep/new": "new", "outputs/large": "new"})

    site.start()
    sender.save()
    (resumer := second.courier()).restore()
    resumer.save()

    assert read(site.place / TRIAL) == work
    assert (tmp_path / "project/outputs/large").stat().st_size == 2**21


def test_a_trial_without_files_calls_nobody(site):
    container = site.container()
    write(container.workdir, {"outputs/from the image": "x"})
    sender = container.courier()
    write(container.outputs, {"empty/inner": None})

    sender.save()

    assert site.desk.asks == []


def test_a_courier_waits_for_the_operator_and_the_vault_and_obeys_skip(site):
    answers = iter([None, Permit("wait"), site.desk.go])

    def permit(ask):
        if ask.trial != TRIAL:
            return Permit("skip")
        if len(site.desk.asks) == 4:
            site.start(waits=False)
        return next(answers, site.desk.go)

    site.desk.permit = permit
    site.save({"model": "1"})
    site.save({"model": "2"}, "tune-abc123-1")

    assert [path.name for path in site.place.glob("tune-*")] == [TRIAL]
    assert [ask.purpose for ask in site.desk.asks if ask.trial != TRIAL] == ["save"]
    assert site.restored("tune-abc123-1") == {}


def test_a_vault_that_never_answers_is_told_of(site, monkeypatch, capsys):
    monkeypatch.setattr(permits, "PATIENCE_SECONDS", 0)

    site.save({"model": "1"})

    [message] = site.desk.told("trouble")
    assert message.startswith(f"The files of {TRIAL} were not saved: the vault cannot be reached")
    assert message in capsys.readouterr().err
    with pytest.raises(SweepError, match="could not be restored: the vault cannot be reached"):
        site.restored()


def test_a_network_that_blocks_the_way_is_not_waited_for_like_a_restart(site, monkeypatch, capsys):
    monkeypatch.setattr(permits, "BLOCKED_SECONDS", 0)
    site.save({"model": "1"})
    assert "let trials reach its pod" in site.desk.told("trouble")[0]

    container, site.desk.permit = site.container(), lambda _: None
    places = container.credentials, container.outputs, container.workdir
    courier = Courier(container.errand, container.operator_url, *places, is_in_touch=False)
    write(container.outputs, {"model": "1"})
    courier.save()
    assert "did not answer" in capsys.readouterr().err


def test_unreadable_files_are_named_and_the_rest_is_kept(site):
    container = site.start().container()
    write(container.outputs, {"model": "1", "secret": "2", "closed/inner": "3"})
    for name in ("secret", "closed"):
        (container.outputs / name).chmod(0)
    # Root reads everything, unless it gives up those rights.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []

    subprocess.run([*plain, *container.command("courier.save()")], check=True)

    assert read(site.place / TRIAL) == {"model": "1", "closed": None}
    assert site.desk.told("trouble") == [
        f"Some files of {TRIAL} could not be read, and are not kept: {container.outputs}/closed and 1 more."
    ]


def test_a_file_that_vanishes_meanwhile_costs_no_other(site):
    container = site.start().container()
    sender = container.courier()
    write(container.outputs, {"model": "1", "lock": "2"})
    site.desk.permit = lambda ask: (container.outputs / "lock").unlink(missing_ok=True) or site.desk.go

    sender.save()

    assert read(site.place / TRIAL) == {"model": "1"}


def test_a_file_that_never_stops_changing_is_named_and_costs_no_other(site):
    container = site.start().container()
    sender = container.courier()
    write(container.outputs, {"model": "1", "heartbeat": "0"})
    site.desk.permit = lambda ask: (container.outputs / "heartbeat").touch() or site.desk.go

    sender.save()

    assert read(site.place / TRIAL) == {"model": "1"}
    assert site.desk.told("trouble")[0].endswith(f"are not kept: {container.outputs}/heartbeat.")


def test_a_save_is_sent_anew_if_the_vault_has_lost_the_earlier_one(site):
    site.start().save({"base": "1"})
    container = site.container(resumes=True)
    (sender := container.courier()).restore()
    (site.place / TRIAL / "base").unlink()

    sender.save()

    assert read(site.place / TRIAL) == {"base": "1"}


def test_a_checkpoint_that_lacks_an_object_is_not_restored(bucket_site):
    bucket_site.start().save({"model": "1", "optimizer": "2"})
    bucket_site.bucket.delete(f"{TRIAL}/optimizer")

    with pytest.raises(SweepError, match=f"{TRIAL}/optimizer has been removed from the bucket"):
        bucket_site.restored()


def test_on_the_users_claim_paths_are_copied_and_nothing_of_the_trainers_is_lost(site):
    first, second = [site.container(is_mounted=True, resumes=True) for _ in range(2)]
    second.outputs = first.outputs
    sender = first.courier()
    write(first.workdir, work := {"outputs/both": "work", "outputs/step-1": "1", "outputs/last": "1"})
    write(first.outputs, {"outputs/both": "output", "outputs/direct": "output"})
    sender.save()

    (resumer := second.courier()).restore()
    assert read(second.workdir) == work
    (second.workdir / "outputs/step-1").unlink()
    write(second.workdir, {"outputs/step-2": "2", "outputs/last": "2"})
    resumer.save()

    (first.outputs / copying.RECORD).unlink()
    assert read(first.outputs) == {
        "outputs/direct": "output",
        "outputs/both": "output",
        "working-folder/outputs/both": "work",
        "outputs/step-2": "2",
        "outputs/last": "2",
    }
    assert site.desk.asks == []
