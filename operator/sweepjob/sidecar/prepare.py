"""`python -m sweepjob.sidecar.prepare`, the init container that lays out what a trainer is given."""

import argparse
import os
import shutil
import sys
import tarfile
from pathlib import Path

from sweepjob import trainer_path
from sweepjob.sidecar.config import PYTHON_FOLDER, RUNTIME_FOLDER, STARTER


def copy_tools(folder: Path, starter: Path) -> None:
    shutil.copy(starter, folder / STARTER)
    # The kubelet may run an init container twice.
    shutil.copytree(
        trainer_path.FOLDER, folder / PYTHON_FOLDER, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
    )


def unpack_code(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter=_open_to_all)


def _open_to_all(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    """The trainer's user is not known here, and each of tarfile's filters would keep it from writing."""
    is_executable = member.isdir() or member.mode & 0o100
    return tarfile.tar_filter(member, folder).replace(mode=0o777 if is_executable else 0o666)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder for the starter and for sweepjob.log")
    parser.add_argument("--pipe", type=Path, help="the named pipe to make for the trainer's output")
    parser.add_argument("--worker", action="store_true", help="lay out a worker's own Python instead")
    parser.add_argument("--courier", action="store_true", help="lay out that Python as well")
    parser.add_argument("--code", type=Path, nargs=2, metavar=("ARCHIVE", "FOLDER"))
    arguments = parser.parse_args()
    os.umask(0)
    if arguments.worker or arguments.courier:
        shutil.copytree(Path(sys.prefix, RUNTIME_FOLDER), arguments.tools / RUNTIME_FOLDER, dirs_exist_ok=True)
    if not arguments.worker:
        copy_tools(arguments.tools, Path(sys.executable).with_name(STARTER))
    if arguments.pipe and not arguments.pipe.exists():
        os.mkfifo(arguments.pipe)
    if arguments.code:
        unpack_code(*arguments.code)


if __name__ == "__main__":
    main()
