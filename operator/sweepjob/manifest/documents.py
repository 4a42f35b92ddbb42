"""Manifests as files: read as `kubectl apply` reads them, and written so that they read back the same."""

import sys
from pathlib import Path

import yaml

from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import MAX_PROBLEMS, ManifestError
from sweepjob.manifest.parsing import parse_sweep, refuse_other_format
from sweepjob.manifest.yaml_reader import MAX_BYTES, read_documents
from sweepjob.values.plain import as_applied
from sweepjob.values.scalars import read_scalar

_MAX_FLOW_LENGTH = 80


class ManifestFile:
    """A YAML or JSON file, as `kubectl apply` would send it. `-` is standard input.

    Unlike kubectl, which keeps the last, this refuses a key that is given twice with different values.
    """

    def __init__(self, path: str | Path) -> None:
        self._source = source_name(path)
        documents = read_documents(read_file(path), self._source)
        self._misread = documents.misread[:MAX_PROBLEMS]
        if repeats := [(self._source, f"{repeat}: remove one of the two") for repeat in documents.repeats]:
            raise ManifestError(*self._misread, *repeats)
        self.objects: list[Json] = [as_applied(item) for item in list_items(documents.data)]

    def sweep(self) -> Json:
        return _find_sweep(self.objects, self._source)

    def check_keys(self) -> None:
        """Refuses keys that YAML turns into others, as it turns `n` into `false`."""
        if self._misread:
            raise ManifestError(*self._misread)


def load_manifest(path: str | Path) -> Json:
    """The one SweepJob among a file's documents, as plain data."""
    file = ManifestFile(path)
    manifest = file.sweep()
    refuse_other_format(manifest)
    file.check_keys()
    return manifest


def load_sweep(path: str | Path) -> SweepJob:
    return parse_sweep(load_manifest(path), complete=True)


def _find_sweep(objects: list[Json], source: str) -> Json:
    """The one object that is, or is surely meant to be, a SweepJob."""
    if not objects:
        raise ManifestError((source, "the file holds no manifest"))
    sweeps = [each for each in objects if _looks_like_sweep(each)]
    if len(sweeps) > 1:
        raise ManifestError((source, f"the file holds {len(sweeps)} SweepJobs: give each a file of its own"))
    if not sweeps and len(objects) > 1:
        for each in objects:
            refuse_other_format(each)
        raise ManifestError((source, f"none of the file's {len(objects)} documents has kind: SweepJob"))
    return (sweeps or objects)[0]


def _looks_like_sweep(document: Json) -> bool:
    if not isinstance(document, dict):
        return False
    spec = document.get("spec")
    return str(document.get("kind")).lower() == "sweepjob" or (isinstance(spec, dict) and "searchSpace" in spec)


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_file(path: str | Path) -> bytes:
    try:
        if str(path) == "-":
            content = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ManifestError((source_name(path), f"cannot be read: {getattr(error, 'strerror', error)}")) from None
    if len(content) > MAX_BYTES:
        raise ManifestError((source_name(path), f"is larger than {MAX_BYTES // 2**20} MiB, the limit for a manifest"))
    return content


def list_items(documents: list[Json]) -> list[Json]:
    """Replaces each `kind: List`, as `kubectl get` prints, with its items."""
    items: list[Json] = []
    for document in documents:
        is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List")
        items += document["items"] if is_list and isinstance(document.get("items"), list) else [document]
    return items


def dump_yaml(data: Json) -> str:
    """YAML in the order given, which means the same to kubectl, to PyYAML and to `ManifestFile`."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=-1)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        style = None
        # A block that keeps blank lines at its end would close the document, and lists are written in pieces.
        ends_blank = f"\n{text}".endswith("\n\n")
        if ends_blank or read_scalar(text) != text or not text.replace("\n", "").isprintable():
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_items(self, items: list[Json]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=_fits_a_line(items))

    def represent_members(self, members: dict[str, Json]) -> yaml.Node:
        is_expression = "type" in members and _fits_a_line(list(members.values()), nested=True)
        return self.represent_mapping("tag:yaml.org,2002:map", members, flow_style=is_expression)


def _fits_a_line(items: list[Json], nested: bool = False) -> bool:
    def is_simple(item: Json) -> bool:
        if isinstance(item, list):
            return nested and _fits_a_line(item)
        return not isinstance(item, dict) and "\n" not in str(item)

    return all(map(is_simple, items)) and len(str(items)) <= _MAX_FLOW_LENGTH


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)
_Dumper.add_representer(dict, _Dumper.represent_members)
