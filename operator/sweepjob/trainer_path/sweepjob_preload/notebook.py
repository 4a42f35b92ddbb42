"""The file without a name that the runner, the server and its trials all append to and read."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

# Native code reads these where nothing can watch it, often when it is loaded.
_NATIVE_PREFIXES = (
    *("OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_", "GOTO_", "BLIS_", "NUMEXPR_", "NUMBA_", "RAYON_", "POLARS_"),
    *("ARROW_", "CUDA_", "CUDNN_", "CUBLAS", "NCCL_", "NVIDIA_", "HIP_", "ROCR_", "HSA_", "TPU_", "LIBTPU_"),
    *("TORCH_", "PYTORCH_", "ATEN_", "DNNL_", "ONEDNN_", "TF_", "XLA_", "JAX_", "GLOG_", "NPY_", "OPENCV_"),
    *("LD_", "MALLOC_", "LC_", "PYTHON"),
)


def is_native(variable: str) -> bool:
    return variable.startswith(_NATIVE_PREFIXES) or variable in ("TZ", "LANG", "PATH")


class Settings(NamedTuple):
    """What the runner tells the server."""

    notebook: int
    target: list[str]
    """The script, or `-m` and a module."""
    varying: list[str]
    """The variables that differ between trials."""
    has_own_folders: bool


class Lesson(NamedTuple):
    """A trial imported a library's module."""

    module: str
    is_direct: bool
    """The user's code asked for it, and not a library's."""
    variables: Mapping[str, str | None]
    """Those that had been set or removed since the trial began."""
    deeds: Sequence[str] = ()
    """How the script had changed its circumstances."""
    is_seeded: bool = False
    names: Sequence[str] = ()
    """What it takes from the module."""


class Loaded(NamedTuple):
    package: str


class Declined(NamedTuple):
    package: str
    cause: str


class Unsafe(NamedTuple):
    """A trial gave up, as it might have run otherwise than a fresh one."""

    session: int
    cause: str


Entry = Lesson | Loaded | Declined | Unsafe
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Lesson, Loaded, Declined, Unsafe)}


class Notebook:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._identity = descriptor, os.fstat(descriptor)
        self._position = 0

    def write(self, entry: Entry) -> None:
        # A script may have closed the descriptor, and opened a file of its own under that number.
        if os.path.samestat(self._identity, os.fstat(self._descriptor)):
            os.write(self._descriptor, json.dumps([type(entry).__name__, *entry]).encode() + b"\n")

    def news(self) -> Iterator[Entry]:
        unread = os.pread(self._descriptor, os.fstat(self._descriptor).st_size - self._position, self._position)
        for line in unread.split(b"\n")[:-1]:
            self._position += len(line) + 1
            kind, *fields = json.loads(line)
            yield _KINDS[kind](*fields)
