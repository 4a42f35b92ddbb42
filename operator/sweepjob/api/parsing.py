"""Turns a manifest's data into a SweepJob, or into an error that names each bad field."""

from pydantic import ValidationError

from sweepjob.api.base import Json
from sweepjob.api.errors import ManifestError
from sweepjob.api.sweep import SweepJob


def parse_sweep(manifest: Json) -> SweepJob:
    try:
        return SweepJob.model_validate(manifest, by_name=False)
    except ValidationError as error:
        problems = ((".".join(map(str, detail["loc"])), detail["msg"]) for detail in error.errors())
        raise ManifestError(*problems) from None
