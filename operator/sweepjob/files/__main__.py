"""`python -m sweepjob.files SETTINGS [--afterwards]`: the courier that runs beside a trainer, or after it."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

lazy from sweepjob.files.config import Config
lazy from sweepjob.files.courier import Courier
lazy from sweepjob.sidecar.config import CREDENTIALS_FOLDER, ENDED_FILE, RANK_VARIABLE, TRAINER_MOUNT

_NO_CHECKPOINT = 3
"""The exit code on which the starter does not start the trainer."""


def main() -> None:
    # The trainer waits for this start, and much is imported only for a transfer that may never come.
    sys.set_lazy_imports("all")
    errand, operator_url, outputs = Config.decode(sys.argv[1])
    errand = errand._replace(only_restores=os.environ.get(RANK_VARIABLE, "0") != "0")
    is_in_touch = errand.is_mounted and bool(operator_url)
    courier = Courier(
        errand, operator_url, Path(CREDENTIALS_FOLDER), Path(outputs), Path.cwd(), is_in_touch=is_in_touch
    )
    if "--afterwards" in sys.argv:
        courier.save()
    else:
        if errand.resumes:
            _restore(courier)
        courier.save(was_cut_short=_accompany_trainer(courier))
    os._exit(0)


def _restore(courier: Courier) -> None:
    try:
        courier.restore()
    except Exception as error:  # Whatever the cause, the trainer must not start from nothing.
        print(f"sweepjob: {error}", file=sys.stderr, flush=True)
        os._exit(_NO_CHECKPOINT)


def _accompany_trainer(courier: Courier) -> bool:
    """Gives whether it failed. Standard input is a socket to the starter."""
    os.write(0, b"\0")
    ended = threading.Event()
    threading.Thread(target=courier.watch, args=[ended], daemon=True).start()
    has_failed = os.read(0, 1) != b"\0"
    ended.set()
    # The trial's last reports decide whether its files are wanted, so the sidecar must not wait for this process.
    with suppress(OSError):
        Path(TRAINER_MOUNT, ENDED_FILE).touch()
    return has_failed


main()
