"""Spares the sidecar the modules that the standard library's HTTP and TLS modules import but seldom use."""

import sys
from _thread import RLock
from importlib import import_module
from types import ModuleType

_SELDOM_USED = (
    *("base64", "calendar", "copy", "datetime", "fnmatch", "hashlib", "html", "ipaddress", "mimetypes", "quopri"),
    *("random", "shutil", "stringprep"),
)
_lock = RLock()


def spare_memory(*, needs_tls: bool) -> None:
    """Call this before those modules are imported."""
    if not needs_tls:
        sys.modules["ssl"] = None  # type: ignore[assignment]
    for name in _SELDOM_USED:
        sys.modules.setdefault(name, _Deferred(name))


class _Deferred(ModuleType):
    """Loads the real module on first use. `importlib.util.LazyLoader` would load it at the first `import`."""

    def __getattr__(self, attribute: str) -> object:
        with _lock:
            if sys.modules.get(self.__name__) is self:
                del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), attribute)
