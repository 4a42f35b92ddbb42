"""python -m sweepjob.vault serve|pack|unpack PLACE ..."""

import argparse
import logging
import os
import signal
from pathlib import Path
lazy import asyncio

from sweepjob.files.protocol import VAULT_PORT
from sweepjob.vault.folder import Folder
from sweepjob.vault.place import Place
lazy from sweepjob.vault.server import serve


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m sweepjob.vault")
    commands = parser.add_subparsers(dest="command", required=True)
    serving = commands.add_parser("serve", help="store what couriers send, until the operator says to leave")
    serving.add_argument("place", help="a folder or a bucket's URI, which ends in the sweep's name")
    serving.add_argument("--operator", required=True, metavar="URL")
    serving.add_argument("--credentials", required=True, type=Path, metavar="FOLDER")
    serving.add_argument("--prunes", action="store_true", help="remove the files that the operator names")
    serving.add_argument("--host", help="if unset, every address")
    serving.add_argument("--port", type=int, default=VAULT_PORT)
    return parser.parse_args()


def _open(place: str) -> Place:
    return Folder(Path(place))


def main() -> None:
    options = _parse()
    logging.basicConfig(format="%(levelname)s %(message)s")
    os.umask(0o022)  # Pods of any user read the files.
    # A container's first process would ignore the signal. No step needs finishing, and couriers try again.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    address = options.host, options.port
    asyncio.run(serve(_open(options.place), options.operator, options.credentials, address, prunes=options.prunes))


if __name__ == "__main__":
    main()
