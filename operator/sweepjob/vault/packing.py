"""Writes a trial's stored files as a tar archive."""

import tarfile
import time
from typing import IO

from sweepjob.files.parcel import Stored

_TYPES = {"file": tarfile.REGTYPE, "program": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}


def pack(stored: Stored, archive: IO[bytes]) -> None:
    for entry in stored.entries:
        member = tarfile.TarInfo(entry.name)
        member.type, member.size, member.linkname = _TYPES[entry.kind], entry.size, entry.target
        member.mode = 0o644 if entry.kind == "file" else 0o755
        member.mtime = entry.mtime_ns // 10**9 if entry.is_file else int(time.time())
        archive.write(member.tobuf())
        if entry.is_file:
            archive.writelines(stored.contents(entry))
            archive.write(bytes(-entry.size % tarfile.BLOCKSIZE))
    archive.write(bytes(2 * tarfile.BLOCKSIZE))
    archive.flush()
