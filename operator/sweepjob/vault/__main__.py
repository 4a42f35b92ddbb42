"""python -m sweepjob.vault serve|pack|unpack PLACE ..."""

import argparse
import logging
import os
import signal
import sys
from pathlib import Path
lazy import asyncio

from sweepjob.files.parcel import Parcel, ParcelError
from sweepjob.files.protocol import VAULT_PORT
from sweepjob.files.tree import ChangedError
from sweepjob.vault.folder import Folder
from sweepjob.vault.packing import pack
from sweepjob.vault.place import NOTHING_STORED, TRIAL_NAME, NotHeldError, Place
lazy from sweepjob.vault.bucket import Bucket
lazy from sweepjob.vault.objects import Objects
lazy from sweepjob.vault.server import serve


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m sweepjob.vault")
    commands = parser.add_subparsers(required=True)
    for run in (_serve, _pack, _unpack):
        command = commands.add_parser(run.__name__.lstrip("_"), help=run.__doc__)
        command.set_defaults(run=run)
        command.add_argument(
            "place", type=open_place, help="a folder or a bucket's URI, which ends in the sweep's name"
        )
        if run is _serve:
            command.add_argument("--operator", required=True, metavar="URL")
            command.add_argument("--credentials", required=True, type=Path, metavar="FOLDER")
            command.add_argument("--sweep", default="", metavar="UID")
            command.add_argument("--prunes", action="store_true", help="remove the files that the operator names")
            command.add_argument("--host", help="if unset, every address")
            command.add_argument("--port", type=int, default=VAULT_PORT)
        else:
            command.add_argument("trial", type=_check_trial)
    return parser.parse_args()


def open_place(place: str) -> Place:
    return Bucket(Objects(place)) if "://" in place else Folder(Path(place))


def _check_trial(name: str) -> str:
    if not TRIAL_NAME.fullmatch(name):
        raise argparse.ArgumentTypeError(f"{name!r} is no trial's name")
    return name


def _serve(options: argparse.Namespace) -> None:
    """Stores what couriers send, until the operator says to leave."""
    logging.basicConfig(format="%(levelname)s %(message)s")
    # A container's first process would ignore the signal. No step needs finishing, and couriers try again.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    address = options.host, options.port
    asyncio.run(
        serve(options.place, options.operator, options.credentials, address, options.sweep, prunes=options.prunes)
    )


def _pack(options: argparse.Namespace) -> None:
    """Writes a trial's files to standard output, as a tar archive."""
    with options.place.reading(options.trial) as stored:
        if stored is None:
            sys.exit(NOTHING_STORED)
        pack(stored, sys.stdout.buffer)


def _unpack(options: argparse.Namespace) -> None:
    """Replaces a trial's files by the parcel on standard input."""
    try:
        options.place.store(options.trial, Parcel(sys.stdin.buffer), is_last=True)
    finally:
        options.place.tidy(options.trial)


def main() -> None:
    options = _parse()
    os.umask(0o022)  # Pods of any user read the files.
    try:
        options.run(options)
    except (ChangedError, EOFError, NotHeldError, OSError, ParcelError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
