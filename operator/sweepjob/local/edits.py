"""Running a manifest again edits the stored sweep, by the rules that a cluster would apply."""

from collections.abc import Iterator

from sweepjob.api.base import Json
from sweepjob.api.spec import EDITABLE
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import ManifestError
from sweepjob.values.parameters import identity


def apply_edit(stored: SweepJob, wanted: SweepJob) -> SweepJob:
    changed = list(_fixed_changes(stored.spec.to_dict(), wanted.spec.to_dict()))
    if changed:
        advice = (
            f"cannot be edited, and the stored sweep {stored.metadata.name!r} has it otherwise. Give the sweep a new "
            "name, and it can learn from the old one by warmStart; or add --restart, which deletes the old results"
        )
        raise ManifestError(*((f"spec.{path}", advice) for path in changed))
    metadata = stored.metadata.model_copy(
        update={"labels": wanted.metadata.labels, "annotations": wanted.metadata.annotations}
    )
    spec = wanted.spec.model_copy(update={"cancel": wanted.spec.cancel or stored.spec.cancel})
    return stored.model_copy(update={"metadata": metadata, "spec": spec})


def _fixed_changes(before: Json, after: Json, prefix: str = "") -> Iterator[str]:
    for name in before | after:
        path = prefix + name
        if any(editable.startswith(f"{path}.") for editable in EDITABLE) and name in before.keys() & after:
            yield from _fixed_changes(before[name], after[name], f"{path}.")
        elif path not in EDITABLE and identity(before.get(name)) != identity(after.get(name)):
            yield path
