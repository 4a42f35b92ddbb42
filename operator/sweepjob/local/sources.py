"""Which of a project's files are its code, as against the data that trials read and the results that they write."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_SOURCES = re.compile(r"\.(py|pyx|sh|bash|r|jl|lua|m|js|ts|go|rs|java|scala|c|cc|cpp|h|hpp|cu|cuh)", re.IGNORECASE)
_SETTINGS = re.compile(r"\.(ya?ml|toml|gin|ini|cfg|jsonnet)")
_FOR_SETTINGS = re.compile(r"(^|[/_.-])(conf|config|configs|cfg|params|hparams|settings)([/_.-]|$)")
_FOR_RESULTS = re.compile(r"(^|[_.-])(results?|metrics?|scores?|logs?|outputs?|history|best)([_.-]|$)")
_NO_CODE = re.compile(
    r"\..*|__pycache__|node_modules|site-packages"
    r"|out|outputs?|results?|runs|multirun|mlruns|mlartifacts|wandb|checkpoints?|ckpts?|(.*_)?logs"
)
_WIDEST_FOLDER = 1000
"""One with more entries holds data."""
_MOST_ENTRIES = 50_000
_LARGEST_FILE = 2**22


def find_code(project: Path, command: Iterable[str]) -> set[str]:
    """Paths from the project: its source files and settings, and those that the command names, wherever they are."""
    named = {os.path.normpath(name) for word in command for name in re.findall(r"[\w./~+@-]+", word)}
    found = {name for name in _walk(project) if _is_code(name)}
    found |= {name for name in named if _is_code(name, is_named=True) or _is_script(project, name)}
    return {name for name in found if _is_small_file(project / name)}


def _is_code(name: str, *, is_named: bool = False) -> bool:
    path = Path(name)
    if _SOURCES.fullmatch(path.suffix) or (is_named and path.suffix == ".ipynb"):
        return True
    is_settings = _SETTINGS.fullmatch(path.suffix) is not None
    if _FOR_SETTINGS.search(name):
        return is_settings or path.suffix == ".json"
    return is_settings and (is_named or len(path.parts) == 1) and not _FOR_RESULTS.search(path.stem)


def _is_script(project: Path, name: str) -> bool:
    """A program of the project's own, such as `./train`."""
    return not name.startswith(("/", ".")) and not Path(name).suffix and os.access(project / name, os.X_OK)


def _is_small_file(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and path.stat().st_size <= _LARGEST_FILE
    return False


def _walk(project: Path) -> Iterator[str]:
    """From the top down, so that a large tree of data costs a bounded time and hides no code beside it."""
    folders, entries_left = deque([""]), _MOST_ENTRIES
    seen = {os.path.realpath(project), *map(str, project.resolve().parents)}
    while folders and entries_left > 0:
        folder = folders.popleft()
        entries: list[os.DirEntry[str]] = []
        with suppress(OSError), os.scandir(project / folder) as listing:
            entries = list(islice(listing, _WIDEST_FOLDER + 1 if folder else _MOST_ENTRIES))
        entries_left -= len(entries)
        is_environment = any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries)
        if folder and (len(entries) > _WIDEST_FOLDER or is_environment):
            continue
        for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name)):
            with suppress(OSError):
                if not entry.is_dir():
                    yield folder + entry.name
                elif _may_hold_code(entry) and (place := os.path.realpath(entry)) not in seen:
                    seen.add(place)  # Links can lead in a circle.
                    folders.append(f"{folder}{entry.name}/")


def _may_hold_code(folder: os.DirEntry[str]) -> bool:
    return not _NO_CODE.fullmatch(folder.name) or Path(folder, "__init__.py").exists()
