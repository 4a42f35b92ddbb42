"""Tells other systems' sweep files apart by their content."""

from enum import StrEnum

from sweepjob.api.base import Json


class Format(StrEnum):
    AZURE = "an Azure ML job"
    KATIB = "a Katib Experiment"
    WANDB = "a W&B sweep"


def other_format(document: Json) -> Format | None:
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
