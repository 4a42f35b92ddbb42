"""What a script can change, besides variables, that a library may depend on when it is imported."""

import os
import sys
from contextlib import suppress

FOLDER, LOGGING, STREAMS = "changes its folder", "sets up logging", "replaces its output"


def circumstances() -> dict[str, object]:
    root = getattr(sys.modules.get("logging"), "root", None)
    facts: dict[str, object] = {
        LOGGING: (root.level, list(root.handlers)) if root else (30, []),
        STREAMS: (id(sys.stdout), id(sys.stderr)),
        FOLDER: None,
    }
    with suppress(OSError):
        facts[FOLDER] = os.readlink("/proc/self/cwd")  # noqa: PTH115
    return facts


def deeds_since(earlier: dict[str, object]) -> list[str]:
    return [deed for deed, fact in circumstances().items() if fact != earlier[deed]]
