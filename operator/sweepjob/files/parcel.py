"""How a trial's folder travels: a listing, then the files' contents in its order, then a seal.

Unlike a tar archive, a parcel says at its start how much room it needs, and can name files that the receiver has.
"""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, Literal, NamedTuple

FILES_PATH = "/v1/files"
ASK_HEADER = "Sweepjob-Ask"
MOST_ENTRIES = 500_000
PIECE_BYTES = 2**20
SEAL = b"whole\n"

_HEADING = b"sweepjob parcel 1\n"
_LONGEST_LINE = 2**16


class ParcelError(Exception):
    """What was sent is no parcel."""


class Entry(NamedTuple):
    name: str
    kind: Literal["file", "program", "folder", "link"]
    """A program is a file that may be executed. No more of a mode is kept."""
    size: int = 0
    mtime_ns: int = 0
    target: str = ""
    is_enclosed: bool = True
    """Otherwise the receiver is to take the file from the trial's earlier save."""

    @property
    def is_file(self) -> bool:
        return self.kind in ("file", "program")

    @property
    def parent(self) -> str:
        return self.name.rpartition("/")[0]


type Contents = Callable[[Entry], Iterable[bytes]]


class Stored(NamedTuple):
    entries: Sequence[Entry]
    contents: Contents
    """Is to be called for each file in turn."""


def enclosed_bytes(entries: Iterable[Entry]) -> int:
    return sum(entry.size for entry in entries if entry.is_enclosed)


def write_listing(entries: Iterable[Entry]) -> bytes:
    return b"".join([_HEADING, *(json.dumps(entry).encode() + b"\n" for entry in entries), b"\n"])


def write_parcel(entries: Sequence[Entry], contents: Contents) -> Iterator[bytes]:
    """In pieces that are worth a system call each."""
    gathered = bytearray(write_listing(entries))
    for entry in entries:
        for piece in contents(entry) if entry.is_file and entry.is_enclosed else ():
            if len(gathered) + len(piece) < PIECE_BYTES:
                gathered += piece
                continue
            if gathered:
                yield bytes(gathered)
                gathered.clear()
            yield piece
    yield bytes(gathered) + SEAL


def read_pieces(source: IO[bytes], size: int) -> Iterator[bytes]:
    """Raises EOFError."""
    while size:
        if not (piece := source.read(min(size, PIECE_BYTES))):
            raise EOFError("the files were cut off")
        size -= len(piece)
        yield piece


class _Joined(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size


def as_file(pieces: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Joined(pieces))


class Parcel:
    """One that is arriving. Raises ParcelError, or EOFError if the sender gives up."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source
        if self._read_line() != _HEADING:
            raise ParcelError("the files come from another version of SweepJob")
        self.entries = list(_checked(map(_decode, iter(self._read_line, b"\n"))))
        self.received_bytes = 0

    def contents(self, entry: Entry) -> Iterator[bytes]:
        """Each enclosed file must be read, in the order of the listing."""
        for piece in read_pieces(self._source, entry.size):
            yield piece
            self.received_bytes += len(piece)

    def check_seal(self) -> None:
        """The sender adds it only once it knows that no file changed while it was read."""
        if b"".join(read_pieces(self._source, len(SEAL))) != SEAL:
            raise ParcelError("the files are longer than their listing says")

    def _read_line(self) -> bytes:
        line = self._source.readline(_LONGEST_LINE)
        if line.endswith(b"\n"):
            return line
        if len(line) == _LONGEST_LINE:
            raise ParcelError("a line of the listing is too long")
        raise EOFError("the listing was cut off")


def _decode(line: bytes) -> Entry:
    try:
        entry = Entry(*json.loads(line))
    except TypeError, ValueError:
        raise ParcelError(f"{line!r:.100} describes no file") from None
    match entry:
        case (str(), "file" | "program", int(size), int(time), "", bool()) if size >= 0 and abs(time) < 2**63:
            return entry
        case (str(), "folder", 0, 0, "", True):
            return entry
        case (str(), "link", 0, 0, str(target), True) if target and "\0" not in target:
            return entry
    raise ParcelError(f"{line!r:.100} describes no file")


def _checked(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Each entry lies in a folder that was listed before it, so none can be reached through a link."""
    folders, names = {""}, set()
    for entry in entries:
        is_plain = entry.name.rpartition("/")[2] not in ("", ".", "..") and "\0" not in entry.name
        if not is_plain or entry.name.startswith("/") or entry.parent not in folders or entry.name in names:
            raise ParcelError(f"{entry.name!r:.100} is not a new name within the trial's folder")
        names.add(entry.name)
        if len(names) > MOST_ENTRIES:
            raise ParcelError(f"there are more than {MOST_ENTRIES:,} files and folders")
        if entry.kind == "folder":
            folders.add(entry.name)
        yield entry
