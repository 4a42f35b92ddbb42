"""Where a sweep keeps its trials' files, and which of them."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sweepjob.api.base import Model, ObjectName, SpecModel

DEFAULT_KEEP = 3
DEFAULT_SIZE = "10Gi"
ALWAYS_KEPT = "outputs"
ONE_PLACE = "give at most one of claimName, uri and size, which is that of the sweep's own claim"
PATH_ADVICE = "give a path within the trainer's working folder, with no .. in it"


def _check_path(path: str) -> str:
    parsed = PurePosixPath(path)
    if parsed.is_absolute() or ".." in parsed.parts or not parsed.parts:
        raise ValueError(PATH_ADVICE)
    return path


class Outputs(SpecModel):
    """Where trials keep their files."""

    claim_name: ObjectName | None = None
    """A PersistentVolumeClaim of yours, on which each trial gets a folder."""
    uri: str | None = Field(None, max_length=1000, pattern=r"^(s3|gs|az|abfss)://[^/\s]+(/.*)?$")
    """A folder in a bucket, such as `s3://models/sweeps`. Also `gs://`, `az://` and `abfss://`."""
    size: str | None = Field(None, max_length=20, pattern=r"^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$")
    """The size of the claim that the sweep makes for itself, if it has neither of those. If unset, 10Gi."""
    keep: int | None = Field(None, ge=0, le=1000)
    """How many of the best trials' files stay. If unset, 3 on the sweep's own claim, and all anywhere else."""
    paths: list[Annotated[str, Field(max_length=250), AfterValidator(_check_path)]] | None = Field(None, max_length=20)
    """Files or folders in the trainer's working folder to keep, besides `outputs` and `$SWEEP_OUTPUT_DIR`."""

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if sum(map(bool, (self.claim_name, self.uri, self.size))) > 1:
            raise ValueError(ONE_PLACE)
        return self

    @property
    def kept_paths(self) -> list[str]:
        return _outermost(PurePosixPath(path) for path in (ALWAYS_KEPT, *(self.paths or ())))


class OutputsStatus(Model):
    """Where the trials' files are on a cluster."""

    claim_name: str | None = None
    """The claim that the sweep has made for itself. It is deleted with the sweep."""
    size: str | None = None
    """That claim's size."""
    used_bytes: int | None = None
    """How much the files take."""
    trials: list[int] | None = None
    """The indices of the trials whose files are kept. Unset if all are."""
    message: str | None = None
    """Why files are not being kept."""


def _outermost(paths: Iterable[PurePosixPath]) -> list[str]:
    distinct = dict.fromkeys(paths)
    return [str(path) for path in distinct if distinct.keys().isdisjoint(path.parents)]
