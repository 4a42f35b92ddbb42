"""Pruning, a full disk, and what the vault refuses."""

import http.client
import json
import subprocess
import sys
import tarfile
import threading
from contextlib import closing
from pathlib import Path

from sweepjob.files.parcel import ASK_HEADER, FILES_PATH, SEAL, Entry, write_listing
from sweepjob.files.protocol import Ask, Chores, Holdings, Permit
from tests.support.prerequisites import unavailable
from tests.support.vaults import TRIAL, read, write
from tests.support.waiting import eventually

MB = 2**20


def holds(site, *trials):
    eventually(lambda: site.desk.holdings[-1].trials == list(trials), interval=0.01)


def test_it_drops_what_it_is_told_to_and_leaves(site):
    write(site.place, {"direct-0/x": "12", "direct-1/x": "345", "lost+found/x": "", "notes.txt": ""})
    site.desk.chores = lambda _: Chores(["direct-0", "lost+found", "notes.txt", "..", "unknown-0"], leave=True)

    assert site.start().vault.wait() == 0

    assert site.desk.holdings == [Holdings(["direct-0", "direct-1"], 5), Holdings(["direct-1"], 3)]
    assert sorted(path.name for path in site.place.iterdir()) == [".sweepjob", "direct-1", "lost+found", "notes.txt"]


def test_it_drops_nothing_unless_it_prunes(site):
    write(site.place, {"direct-0/x": "12"})
    site.desk.chores = lambda _: Chores(["direct-0"], leave=True)

    assert site.start(prunes=False).vault.wait() == 0

    assert (site.desk.holdings, read(site.place / "direct-0")) == ([Holdings([], 2)], {"x": "12"})


def test_in_a_bucket_it_removes_only_what_it_wrote(bucket_site):
    bucket_site.bucket.put(f"{TRIAL}/notes", b"the user's")
    bucket_site.start().save({"model": "1"})
    holds(bucket_site, TRIAL)
    bucket_site.kill()
    bucket_site.desk.chores = lambda _: Chores([TRIAL], leave=True)

    assert bucket_site.start().vault.wait() == 0

    assert bucket_site.desk.holdings[0] == Holdings([TRIAL], 1)
    assert bucket_site.objects() == {f"{TRIAL}/notes": "the user's"}


def test_orders_that_a_save_has_overtaken_are_void(site):
    write(site.place, {f"{TRIAL}/model": "old"})
    saved = threading.Event()
    site.desk.chores = lambda _: Chores() if saved.is_set() else saved.wait() and Chores([TRIAL], leave=True)

    site.start().save({"model": "newer"})
    saved.set()

    eventually(lambda: site.desk.holdings[1:], interval=0.01)
    assert site.restored() == {"model": "newer"}


def test_a_download_keeps_the_save_that_it_began_with(site):
    site.start().save(old := {"a": "1" * MB, "b": "old"})
    command = [sys.executable, "-m", "sweepjob.vault", "pack", site.place, TRIAL]

    with subprocess.Popen(command, stdout=subprocess.PIPE) as pack, tarfile.open(fileobj=pack.stdout, mode="r|") as tar:
        site.save({"b": "new"})
        assert site.restored() == {"b": "new"}
        is_old = {member.name: tar.extractfile(member).read().decode() for member in tar} == old

    assert (is_old, pack.returncode) == (True, 0)


def on_small_disk(site, options):
    """Starts the vault with a file system of its own, and gives the place as seen from here."""
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        unavailable("this user cannot make a mount namespace")
    site.place.parent.mkdir()
    script = f'mount -t tmpfs -o {options} disk "$0" && exec "$@"'
    site.start(python=["unshare", "-rm", "sh", "-c", script, site.place.parent, sys.executable, "-m", "sweepjob.vault"])
    return Path(f"/proc/{site.vault.pid}/root{site.place}")


def test_a_full_disk_costs_the_fewest_lesser_trials_or_none(site):
    place = on_small_disk(site, "size=10m")
    for trial in ("t-0", "t-1", "t-2"):
        site.save({"model": bytes(3 * MB)}, trial)
    site.desk.go = site.desk.go._replace(displaces=["t-2", "t-1"])

    site.save({"model": bytes(20 * MB)}, "t-3")
    assert sorted(path.name for path in place.glob("t-*")) == ["t-0", "t-1", "t-2"]
    site.save({"model": bytes(3 * MB)}, "t-4")

    holds(site, "t-0", "t-1", "t-4")
    [message] = site.desk.told("trouble")
    assert message.startswith("The files of t-3 were not saved: they take 20.0 MiB, and the sweep's disk is too full")


def test_a_disk_that_fills_midway_keeps_the_earlier_save(site):
    place = on_small_disk(site, "nr_inodes=40")
    site.save({"model": "old"})
    site.save(dict.fromkeys(map(str, range(20)), "lesser"), "t-1")
    many = dict.fromkeys(map(str, range(20)), "new")

    site.save(many)
    assert (read(place / TRIAL), len(site.desk.told("trouble"))) == ({"model": "old"}, 1)
    site.desk.go = site.desk.go._replace(displaces=["t-1"])
    site.save(many)

    assert read(place / TRIAL) == many


def test_a_place_that_cannot_be_written_is_reported_until_it_can(site):
    site.place.parent.write_text("in the way")
    assert site.start().desk.holdings[0].trouble.startswith("No files can be stored: [Errno 20] Not a directory")

    site.place.parent.unlink()

    eventually(lambda: not site.desk.holdings[-1].trouble, interval=0.01)


def test_a_bucket_that_refuses_the_identity_is_reported(bucket_site):
    bucket_site.environment["AWS_SECRET_ACCESS_KEY"] = "mistyped"

    trouble = bucket_site.start().desk.holdings[0].trouble

    assert trouble.startswith(f"No files can be stored: {bucket_site.place} failed (PUT http://127.0.0.1")
    assert "403 Forbidden: SignatureDoesNotMatch" in trouble


def test_bad_requests_change_nothing(site):
    def put(entries, trial=TRIAL, token="courier", purpose="save"):
        headers = {"Authorization": f"Bearer {token}", ASK_HEADER: json.dumps(Ask(trial, 1, purpose)._asdict())}
        with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
            connection.request("PUT", FILES_PATH, write_listing(entries) + SEAL, headers)
            return connection.getresponse().status

    site.desk.permit = lambda ask: site.desk.go if ask.trial != "other-0" else Permit("skip")
    site.start().save({"model": "1"})
    before, file = read(site.scratch), Entry("x", "file")

    assert [put([file], "other-0"), put([file], token="unknown"), put([file], purpose="restore")] == [403, 503, 400]
    assert {put([file], trial) for trial in ("..", "../x", ".sweepjob", "", 1)} == {400}
    assert {put([Entry(name, "file")]) for name in ("../x", f"{site.scratch}/x", "/x", "a/x", "..", "", "x\0", 1)} == {
        400
    }
    assert put([Entry("a", "link", target=str(site.scratch)), Entry("a/x", "file")]) == 400
    assert [put([file, file]), put([file._replace(size=-1)]), put([file._replace(is_enclosed=False)])] == [
        400,
        400,
        409,
    ]
    assert read(site.scratch) == before
