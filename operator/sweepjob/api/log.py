"""The SweepLog resource: what one attempt printed in one pod, which outlives that pod."""

import base64
import io
import re
from collections.abc import Iterator
from compression import zstd
from functools import partial
from typing import Literal, NamedTuple

from pydantic import Field

from sweepjob.api import names
from sweepjob.api.base import Json, Model, stored_size
from sweepjob.api.trial import SweepTrial
from sweepjob.values.log_notes import left_out, note

PACKED_BYTES = 768 * 1024
"""The most that a log takes once it is compressed. In base64 that is 1 MiB, and etcd refuses objects at 1.5 MB."""
TEXT_BYTES = 48 * 2**20
"""The most that it takes before."""

_WHOLE_TAIL_BYTES = 3000
_METADATA_BYTES = 2048
_PIECE_BYTES = 2**16
_NAME = re.compile(r"(.+-w?[0-9]{1,9})-([0-9]{1,9})(?:\.([0-9]{1,9}))?")


class LogKey(NamedTuple):
    """Whose log it is. Its name follows from that, so reading one takes no list."""

    trial: str
    attempt: int
    node: int = 0

    @classmethod
    def parse(cls, name: str) -> LogKey | None:
        return cls(match[1], int(match[2]), int(match[3] or 0)) if (match := _NAME.fullmatch(name)) else None

    def is_of(self, sweep_name: str, origin: str) -> bool:
        index = self.trial.rpartition("-")[2]
        return index.isdecimal() and self.trial == names.trial_name(sweep_name, origin, int(index))

    @property
    def name(self) -> str:
        return names.job_name(self.trial, self.attempt) + (f".{self.node}" if self.node else "")


class LogSpec(Model):
    """The log, or its start and its end."""

    start: str = Field(default="", max_length=PACKED_BYTES * 4 // 3)
    """The whole log or its start, compressed with Zstandard, in base64."""
    left_out: int = Field(default=0, ge=0)
    """How many bytes lay between `start` and `end`."""
    end: str = Field(default="", max_length=PACKED_BYTES * 4 // 3)
    """The log's end, in the same form, if something is left out."""
    has_gaps: bool = False
    """The operator may have missed some lines, so more may be left out than `leftOut` says."""
    pod_uid: str | None = None
    """The pod that printed it."""
    position: str | None = None
    """How far that pod's log had been read, if it was still growing."""

    @property
    def size(self) -> int:
        """About what its SweepLog takes in etcd."""
        return len(self.start) + len(self.end) + _METADATA_BYTES

    def pieces(self) -> Iterator[bytes]:
        """Raises ValueError if it is damaged."""
        piece = b"\n"
        for piece in unpack(self.start):
            yield piece
        if self.left_out:
            yield (b"" if piece.endswith(b"\n") else b"\n") + left_out(self.left_out, is_exact=not self.has_gaps)
        yield from unpack(self.end)


class SweepLog(Model):
    """What one attempt of a trial printed in one pod. `sweepjob logs` reads it."""

    api_version: Literal["sweepjob.dev/v1alpha1"] = "sweepjob.dev/v1alpha1"
    kind: Literal["SweepLog"] = "SweepLog"
    spec: LogSpec
    """The log, or its start and its end."""


def owned_log(sweep_name: str, sweep_uid: str | None, key: LogKey, log: LogSpec) -> dict[str, Json]:
    """The object to create. Its size is in its metadata, which can be listed without the logs themselves."""
    metadata = names.owned_by(sweep_name, sweep_uid, key.name) | {"annotations": {names.SIZE_ANNOTATION: str(log.size)}}
    return SweepLog(spec=log).to_dict() | {"metadata": metadata}


def size_of(metadata: Json) -> int:
    size = metadata.get("annotations", {}).get(names.SIZE_ANNOTATION, "")
    return int(size) if size.isdecimal() else 0


def may_be_cut(tail: str) -> bool:
    """Whether a record's `logTail` all but fills its 3 KiB. A shorter one is the whole log."""
    return stored_size(tail) > _WHOLE_TAIL_BYTES


def end_of_log(trial: SweepTrial, cause: str) -> Iterator[bytes]:
    """What the record holds, after a line that gives the cause if that is not all."""
    tail = trial.status.log_tail or ""
    if may_be_cut(tail):
        yield note(f"this is only the end of the log. {cause}")
    yield tail.encode()


def unpack(packed: str) -> Iterator[bytes]:
    """In pieces. Raises ValueError."""
    if not packed:
        return
    try:
        with zstd.open(io.BytesIO(base64.b64decode(packed, validate=True))) as text:
            for piece in iter(partial(text.read, _PIECE_BYTES), b""):
                if text.tell() > TEXT_BYTES:
                    raise ValueError(f"it unpacks to more than {TEXT_BYTES // 2**20} MiB")
                yield piece
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(str(error)) from None
