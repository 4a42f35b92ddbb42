"""Turns a manifest's data into a SweepJob, or into an error that names each bad field and its fix."""

from enum import StrEnum

from pydantic import ValidationError

from sweepjob.api.base import Json
from sweepjob.api.names import API_VERSION
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import ManifestError
from sweepjob.explaining import explain, unknown_field
from sweepjob.values.plain import as_plain

_HEADER = {"apiVersion": API_VERSION, "kind": "SweepJob"}
_DEFAULT_METADATA = {"name": "sweep"}
_OBJECT_META_FIELDS = (
    *("name", "namespace", "labels", "annotations", "generateName", "finalizers", "ownerReferences", "uid"),
    *("generation", "resourceVersion", "selfLink", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)


class Format(StrEnum):
    AZURE = "an Azure ML job"
    KATIB = "a Katib Experiment"
    WANDB = "a W&B sweep"


def other_format(document: Json) -> Format | None:
    """Tells other systems' sweep files apart by their content."""
    if not isinstance(document, dict):
        return None
    document = {str(key).lower(): value for key, value in document.items()}
    if "spec" in document:
        is_katib = str(document.get("kind")).lower() == "experiment"
        is_katib &= "kubeflow.org" in str(document.get("apiversion", "kubeflow.org")).lower()
        return Format.KATIB if is_katib else None
    if (
        "azureml" in str(document.get("$schema"))
        or str(document.get("type")).lower() in ("sweep", "pipeline")
        or {"search_space", "trial"} <= document.keys()
    ):
        return Format.AZURE
    if "parameters" in document and document.keys() & {"method", "program", "metric"}:
        return Format.WANDB
    return None


def parse_sweep(manifest: Json, *, complete: bool = False) -> SweepJob:
    """Unless it must be `complete`, as a file must, a manifest may leave out apiVersion, kind and metadata."""
    manifest = as_plain(manifest)
    if not isinstance(manifest, dict):
        raise ManifestError(("", "a manifest is a map with apiVersion, kind, metadata and spec"))
    refuse_other_format(manifest)
    kind = str(manifest.get("kind", "SweepJob"))
    if kind.lower() != "sweepjob" and "searchSpace" not in str(manifest.get("spec")):
        raise ManifestError(("kind", f"this is a {kind}, not a SweepJob"))
    problems = _file_problems(manifest) if complete else []
    if not complete:
        manifest = {"metadata": _DEFAULT_METADATA} | manifest
    try:
        sweep = SweepJob.model_validate(manifest, by_name=False)
    except ValidationError as error:
        raise ManifestError(*problems, *explain(error, SweepJob)) from None
    if problems:
        raise ManifestError(*problems)
    return sweep


def refuse_other_format(document: Json) -> None:
    if found := other_format(document):
        raise ManifestError(("", f"this is {found}, not a SweepJob: `sweepjob convert FILE` turns it into one"))


def _file_problems(manifest: dict[str, Json]) -> list[tuple[str, str]]:
    """What kubectl would refuse although the model, which also reads the server's objects, does not."""
    written = {str(key).lower().replace("_", "") for key in manifest}
    problems = [
        (key, f"is missing: add `{key}: {text}`") for key, text in _HEADER.items() if key.lower() not in written
    ]
    if isinstance(metadata := manifest.get("metadata"), dict):
        unknown = [key for key in metadata if key not in _OBJECT_META_FIELDS]
        problems += [(f"metadata.{key}", unknown_field(key, _OBJECT_META_FIELDS[:4])) for key in unknown]
    return problems
