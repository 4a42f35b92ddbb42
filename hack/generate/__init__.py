"""Derives the CRDs and the manifest reference from the models in `sweepjob.api`."""

from pathlib import Path

from hack.generate.crds import manifests
from hack.generate.reference import with_tables
from hack.paths import CHART, ROOT

REFERENCE = ROOT / "docs" / "manifest.md"


def generated_files() -> dict[Path, str]:
    """What each generated file should hold. A chart can read no file outside its folder, so it has its own copies."""
    folders = (ROOT / "crds", CHART / "definitions")
    files = {folder / name: text for name, text in manifests().items() for folder in folders}
    return files | {REFERENCE: with_tables(REFERENCE.read_text())}
