"""The format of an export: one JSON object, laid out in lines so that it can be read a trial at a time.

    {"format":"sweepjob-export","version":1,
    "sweep":{...},
    "code":null,
    "trials":[
    {...}
    ,{...}
    ],"sha256":"..."}

The checksum is that of all lines before its own, without their line ends. Trials' files may come before it. Each
trial's are a tar archive, in pieces of base64, after a line that says which of them came from its working folder:

    ],"files":[
    {"trial":0,"origins":{...}}
    ,{"tar":"..."}
"""

import base64
import hashlib
import json
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Annotated, NamedTuple, NoReturn

from pydantic import AfterValidator, ValidationError

from sweepjob.api.base import Model
from sweepjob.api.spec import MAX_TRIALS
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.errors import ManifestError, SweepError
from sweepjob.files.parcel import PIECE_BYTES, as_file, read_pieces
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep

VERSION = 1
"""A release that raises it must still read every earlier version."""

_FORMAT = b'"sweepjob-export"'
_OPENING = re.compile(rb'\{"format":%s,"version":([0-9]{1,9}),' % _FORMAT)
_CLOSING = re.compile(rb'\],"sha256":"([0-9a-f]{64})"\}')
_FILES = b'],"files":['
_HEAD_LINES = 4
_LONGEST_OPENING = 4096
_LONGEST_LINE = 4 * 2**20
_AGAIN = "export the sweep again"


def _within(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise ValueError(f"{name!r:.100} is not within the trial's folder")
    return name


type _Name = Annotated[str, AfterValidator(_within)]


class _Heading(Model):
    trial: int
    origins: dict[_Name, _Name]


class Files(NamedTuple):
    trial: int
    origins: dict[str, str]
    """See `TrialFiles.moved`."""
    tar: Iterable[bytes]


def lines(
    job: SweepJob, code: str | None, trials: Iterable[SweepTrial], files: Iterable[Files] | None = None
) -> Iterator[bytes]:
    """The checksum comes last, so that an export which was cut short cannot pass for a whole one."""
    head = (
        b'{"format":%s,"version":%d,' % (_FORMAT, VERSION),
        b'"sweep":%s,' % _json(job),
        b'"code":%s,' % json.dumps(code).encode(),
        b'"trials":[',
    )
    tail = () if files is None else chain([_FILES], _listed(_file_lines(files)))
    digest = hashlib.sha256()
    for line in chain(head, _listed(map(_json, trials)), tail):
        if len(line) >= _LONGEST_LINE - 2:
            raise SweepError(f"a part of the sweep takes over {_LONGEST_LINE // 2**20} MiB, which no import would read")
        digest.update(line)
        yield line + b"\n"
    yield b'],"sha256":"%s"}\n' % digest.hexdigest().encode()


def _listed(members: Iterable[bytes]) -> Iterator[bytes]:
    return ((b"," if place else b"") + member for place, member in enumerate(members))


def _file_lines(files: Iterable[Files]) -> Iterator[bytes]:
    for trial, origins, tar in files:
        yield json.dumps({"trial": trial, "origins": origins}).encode()
        for piece in iter(partial(as_file(tar).read, PIECE_BYTES), b""):
            yield b'{"tar":"%s"}' % base64.b64encode(piece)


def _json(model: Model) -> bytes:
    return model.model_dump_json(by_alias=True, exclude_none=True).encode()


@dataclass(frozen=True)
class Export:
    """One that has been checked from its first byte to its last."""

    job: SweepJob
    code: str | None
    """The shipped code's archive, in base64."""
    checksum: str
    _spool: IO[bytes]
    _shelf: _Shelf

    def trials(self) -> Iterator[SweepTrial]:
        """By index."""
        self._spool.seek(0)
        return (SweepTrial.model_validate_json(line.removeprefix(b",")) for line in self._spool)

    @property
    def holders(self) -> Collection[int]:
        """The indices of the trials whose files it holds."""
        return self._shelf.origins.keys()

    def files(self, index: int) -> Files:
        return self._shelf.take(index)


class _Shelf:
    """Holds the trials' archives, one after another in a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._spans: dict[int, list[int]] = {}
        self.origins: dict[int, dict[str, str]] = {}
        self.fault = ""
        """It is told only once the checksum has ruled out damage."""

    def add(self, line: bytes) -> None:
        try:
            match json.loads(line.removeprefix(b",")):
                case {"tar": str(piece)} if self._spans:
                    next(reversed(self._spans.values()))[1] += self._file.write(base64.b64decode(piece, validate=True))
                case fields:
                    heading = _Heading.model_validate(fields)
                    if heading.trial in self._spans or not 0 <= heading.trial < MAX_TRIALS:
                        raise ValueError(f"the files of trial {heading.trial} are out of order")
                    self._spans[heading.trial], self.origins[heading.trial] = [self._file.tell(), 0], heading.origins
        except ValueError as error:
            self.fault = self.fault or _cause(error)

    def take(self, index: int) -> Files:
        start, length = self._spans[index]
        self._file.seek(start)
        return Files(index, self.origins[index], read_pieces(self._file, length))


@contextmanager
def read(stream: IO[bytes], source: str) -> Iterator[Export]:
    """Raises SweepError with the cause. All waits in temporary files, since a pipe can be read only once."""
    with tempfile.TemporaryFile() as spool, tempfile.TemporaryFile() as archives:
        shelf = _Shelf(archives)
        head, checksum = _spool(stream, spool, shelf, source)
        try:
            if shelf.fault:
                raise ValueError(shelf.fault)
            members = json.loads(b"".join(head) + b"]}")
            export = Export(parse_sweep(members["sweep"]), members["code"], checksum, spool, shelf)
            _check(export)
        except (ValueError, KeyError) as error:
            raise SweepError(f"{source} holds a sweep that this release cannot use: {_cause(error)}") from None
        yield export


def _spool(stream: IO[bytes], spool: IO[bytes], shelf: _Shelf, source: str) -> tuple[list[bytes], str]:
    """Gives the lines that come before the trials, and the checksum."""
    head, trials, has_files = [_opening(stream, source)], 0, False
    digest = hashlib.sha256(head[0])
    while not (closing := _CLOSING.fullmatch(text := (line := stream.readline(_LONGEST_LINE)).rstrip(b"\r\n"))):
        if len(line) == _LONGEST_LINE:
            _refuse(source, f"it has a line of more than {_LONGEST_LINE // 2**20} MiB")
        if not line.endswith(b"\n"):
            _refuse(source, "it is cut short, as when an export or a copy is interrupted")
        digest.update(text)
        if len(head) < _HEAD_LINES:
            head.append(text)
        elif has_files:
            shelf.add(text)
        elif text == _FILES:
            has_files = True
        elif (trials := trials + 1) > MAX_TRIALS:
            _refuse(source, f"it has more than {MAX_TRIALS:,} trials")
        else:
            spool.write(line)
    if closing[1].decode() != digest.hexdigest():
        _refuse(source, "its checksum does not match, so it has changed since it was written")
    if stream.read(_LONGEST_OPENING).strip():
        _refuse(source, "more follows its end, and a file holds one sweep")
    return head, digest.hexdigest()


def _refuse(source: str, damage: str) -> NoReturn:
    raise SweepError(f"{source} is damaged: {damage}. Use another copy, or {_AGAIN}")


def _opening(stream: IO[bytes], source: str) -> bytes:
    line = stream.readline(_LONGEST_OPENING)
    if opening := _OPENING.fullmatch(text := line.rstrip(b"\r\n")):
        if int(opening[1]) > VERSION:
            raise SweepError(f"{source} was written by a later release: upgrade SweepJob to import it")
        return text
    start = line + stream.read(_LONGEST_OPENING)
    if not start:
        raise SweepError(f"{source} is empty: {_AGAIN}, and look for an error there")
    if _FORMAT in start.replace(b"\0", b""):
        _refuse(source, "it has been reformatted, saved in another encoding or cut short")
    if start.startswith(b"\x1f\x8b"):
        raise SweepError(f"{source} is compressed: unpack it first, as in `gunzip -c FILE | sweepjob import -`")
    aside = " For a manifest, use `sweepjob submit` or `sweepjob run`" if b"SweepJob" in start else ""
    raise SweepError(f"{source} is not a file that `sweepjob export` wrote.{aside}")


def _check(export: Export) -> None:
    """Raises ValueError. A runner could not load a sweep that fails these."""
    check_sweep(export.job)
    if export.job.status.seed is None or not export.job.metadata.uid:
        raise ValueError("it has no seed or no uid")
    last = -1
    for trial in export.trials():
        if not last < trial.spec.index < MAX_TRIALS:
            raise ValueError(f"trial {trial.spec.index} is out of order")
        last = trial.spec.index


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        detail = error.errors()[0]
        return f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}"
    return "; ".join(str(error).splitlines()) if isinstance(error, ManifestError) else str(error)
