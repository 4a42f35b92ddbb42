"""Finds the sweep in a file, hands it to its system's converter, and checks what comes back."""

import re
from dataclasses import dataclass
from pathlib import Path

from sweepjob.api.base import Json
from sweepjob.convert import azure, katib, wandb
from sweepjob.convert.draft import Draft
from sweepjob.convert.source import Section, Source, read_as_python
from sweepjob.errors import ManifestError, Problem
from sweepjob.manifest.admission import check_new_sweep, cluster_problems
from sweepjob.manifest.advice import search_space_mistakes
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.documents import list_items, read_file, source_name
from sweepjob.manifest.parsing import Format, other_format, parse_sweep
from sweepjob.manifest.yaml_reader import read_documents
from sweepjob.search.space import Space
from sweepjob.values.plain import as_applied

_CONVERTERS = {Format.AZURE: azure, Format.KATIB: katib, Format.WANDB: wandb}


@dataclass(frozen=True)
class Conversion:
    manifest: dict[str, Json]
    """A valid SweepJob, without defaults."""
    notes: list[Problem]
    """All that was dropped, approximated or added: a field of the source file, and a sentence."""


def convert(path: str | Path, image: str | None = None, command: str | None = None) -> Conversion:
    """Raises ManifestError, naming the source's field, if the sweep cannot be carried over. `-` is standard input."""
    content, name = read_file(path), source_name(path)
    read = read_documents(content, name)
    documents = list_items(read.data)
    system, document = _find(documents, name)
    if command is not None and system != Format.WANDB:
        raise ManifestError(("--command", f"is only for W&B sweeps, and {name} is {system}"))
    if system != Format.KATIB:
        _, document = _find(read_as_python(content, name), name)
    source = Source(Path("sweep" if str(path) == "-" else path), documents, image, command)
    root = Section(document)
    root.notes += [(name, f"{repeat}, and the last one counts") for repeat in read.repeats]
    if len(documents) > 1:
        root.notes.append((name, "only the sweep is converted, not the file's other documents"))
    converter = _CONVERTERS[system]
    manifest, doubts = _checked(converter.convert(root, source), converter.ORIGINS)
    root.finish()
    return Conversion(manifest, list(dict.fromkeys([*root.notes, *doubts])))


def _find(documents: list[Json], name: str) -> tuple[Format, Json]:
    found = [(system, document) for document in documents if (system := other_format(document))]
    if len(found) == 1:
        return found[0]
    if found:
        raise ManifestError((name, f"the file holds {len(found)} sweeps: give each a file of its own"))
    if any(isinstance(document, dict) and document.get("kind") == "SweepJob" for document in documents):
        raise ManifestError((name, "this is a SweepJob already"))
    raise ManifestError(
        (
            name,
            "this is not an Azure ML sweep job (type: sweep), a Katib Experiment (kind: Experiment) "
            "or a W&B sweep (method and parameters)",
        )
    )


def _checked(draft: Draft, origins: dict[str, str]) -> tuple[dict[str, Json], list[Problem]]:
    """The manifest, and doubts about its search space. Both those and errors name the source's fields."""

    def in_source(path: str, text: str) -> Problem:
        prefix = max((each for each in origins if path.startswith(each)), key=len, default=None)
        if prefix is None:
            return path, text
        if prefix == "spec.searchSpace":
            return origins[prefix] + path.removeprefix(prefix), text
        return origins[prefix], f"as {re.sub(r'^spec[.]', '', path)}: {text}"

    try:
        manifest = as_applied(draft.to_manifest())
        sweep = parse_sweep(manifest)
        check_sweep(sweep)
        check_new_sweep(sweep.spec, on_cluster=False)
    except ManifestError as error:
        raise ManifestError(in_source(*error.problems[0])) from None
    doubts = [*search_space_mistakes(Space(sweep.spec.search_space)), *cluster_problems(sweep.spec)]
    return manifest, [in_source(path, f"kept, but {text}") for path, text in doubts]
