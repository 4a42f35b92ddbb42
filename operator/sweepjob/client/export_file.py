"""The format of an export: one JSON object, laid out in lines so that it can be read a trial at a time.

    {"format":"sweepjob-export","version":1,
    "sweep":{...},
    "code":null,
    "trials":[
    {...}
    ,{...}
    ],"sha256":"..."}

The checksum is that of all lines before its own, without their line ends.
"""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO, NoReturn

from pydantic import ValidationError

from sweepjob.api.base import Model
from sweepjob.api.spec import MAX_TRIALS
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.errors import ManifestError, SweepError
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep

VERSION = 1
"""A release that raises it must still read every earlier version."""

_FORMAT = b'"sweepjob-export"'
_OPENING = re.compile(rb'\{"format":%s,"version":([0-9]{1,9}),' % _FORMAT)
_CLOSING = re.compile(rb'\],"sha256":"([0-9a-f]{64})"\}')
_HEAD_LINES = 4
_LONGEST_OPENING = 4096
_LONGEST_LINE = 4 * 2**20
_AGAIN = "export the sweep again"


def lines(job: SweepJob, code: str | None, trials: Iterable[SweepTrial]) -> Iterator[bytes]:
    """The checksum comes last, so that an export which was cut short cannot pass for a whole one."""
    head = (
        b'{"format":%s,"version":%d,' % (_FORMAT, VERSION),
        b'"sweep":%s,' % _json(job),
        b'"code":%s,' % json.dumps(code).encode(),
        b'"trials":[',
    )
    digest = hashlib.sha256()
    for line in chain(head, ((b"," if place else b"") + _json(trial) for place, trial in enumerate(trials))):
        digest.update(line)
        yield line + b"\n"
    yield b'],"sha256":"%s"}\n' % digest.hexdigest().encode()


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

    def trials(self) -> Iterator[SweepTrial]:
        """By index."""
        self._spool.seek(0)
        return (SweepTrial.model_validate_json(line.removeprefix(b",")) for line in self._spool)


@contextmanager
def read(stream: IO[bytes], source: str) -> Iterator[Export]:
    """Raises SweepError with the cause. The trials wait in a temporary file, since a pipe can be read only once."""
    with tempfile.TemporaryFile() as spool:
        head, checksum = _spool(stream, spool, source)
        try:
            members = json.loads(b"".join(head) + b"]}")
            export = Export(parse_sweep(members["sweep"]), members["code"], checksum, spool)
            _check(export)
        except (ValueError, KeyError) as error:
            raise SweepError(f"{source} holds a sweep that this release cannot use: {_cause(error)}") from None
        yield export


def _spool(stream: IO[bytes], spool: IO[bytes], source: str) -> tuple[list[bytes], str]:
    """Gives the lines that come before the trials, and the checksum."""
    head = [_opening(stream, source)]
    digest = hashlib.sha256(head[0])
    for _ in range(_HEAD_LINES + MAX_TRIALS):
        line = stream.readline(_LONGEST_LINE)
        if closing := _CLOSING.fullmatch(text := line.rstrip(b"\r\n")):
            break
        if len(line) == _LONGEST_LINE:
            _refuse(source, f"it has a line of more than {_LONGEST_LINE // 2**20} MiB")
        if not line.endswith(b"\n"):
            _refuse(source, "it is cut short, as when an export or a copy is interrupted")
        digest.update(text)
        if len(head) < _HEAD_LINES:
            head.append(text)
        else:
            spool.write(line)
    else:
        _refuse(source, f"it has more than {MAX_TRIALS:,} trials")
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
