"""Tells installed libraries from the user's own code."""

import json
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_OURS = str(Path(__file__).parent.parent) + os.sep


class Origins:
    def __init__(self, target: list[str]) -> None:
        self._own = {target[1].partition(".")[0]} if target[0] == "-m" else set()
        for folder in sys.path:
            if folder.endswith(_LIBRARY_FOLDERS):
                self._own.update(*map(_installed_from_source, Path(folder).glob("*.dist-info/direct_url.json")))

    def is_library_file(self, path: str) -> bool:
        for folder in _LIBRARY_FOLDERS:
            if (parts := path.rpartition(f"{os.sep}{folder}{os.sep}"))[1]:
                return _package_of(parts[2]) not in self._own
        return False

    def is_users_file(self, path: str) -> bool:
        is_standard = path.startswith(("<", os.path.dirname(os.__file__))) and "-packages" not in path  # noqa: PTH120
        return not (is_standard or self.is_library_file(path) or path.startswith(_OURS))

    def is_library(self, package: str) -> bool:
        places = self._places(package)
        return bool(places) and all(map(self.is_library_file, places))

    def is_users(self, package: str) -> bool:
        return any(map(self.is_users_file, self._places(package)))

    def _places(self, package: str) -> list[str]:
        """Where the package is, or would be found."""
        module = sys.modules.get(package)
        spec = getattr(module, "__spec__", None) if module else PathFinder.find_spec(package)
        if spec is None:
            return []
        return [spec.origin] if spec.has_location and spec.origin else list(spec.submodule_search_locations or ())


def _installed_from_source(direct_url: Path) -> set[str]:
    """The packages that `pip install .` has put among the libraries. conda builds all of its own in that way."""
    installer, record = direct_url.with_name("INSTALLER"), direct_url.with_name("RECORD")
    if "dir_info" not in json.loads(direct_url.read_bytes()) or not (installer.exists() and record.exists()):
        return set()
    return set() if "conda" in installer.read_text() else set(map(_package_of, record.read_text().splitlines()))


def _package_of(relative_path: str) -> str:
    return relative_path.partition("/")[0].partition(".")[0]
