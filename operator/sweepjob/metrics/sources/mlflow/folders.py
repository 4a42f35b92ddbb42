"""Where in a trial's output folder the artifacts of each run and model go."""

import re
from collections import Counter
from pathlib import Path


class Folders:
    """`artifacts`, then `artifacts.2` for a second run; `models/NAME`, then `models/NAME.2`."""

    def __init__(self, output: Path) -> None:
        self._output = output.absolute()
        self._uses: Counter[str] = Counter()

    def for_run(self) -> Path:
        return self._unused("artifacts")

    def for_model(self, name: str) -> Path:
        return self._unused("models/" + re.sub(r"[^\w-]", "_", name[:100] or "model"))

    def _unused(self, stem: str) -> Path:
        self._uses[stem] += 1
        return self._output / (stem if self._uses[stem] == 1 else f"{stem}.{self._uses[stem]}")
