"""Changes to this process's environment, in which None removes a variable."""

import os
from collections.abc import Mapping


def changes_since(earlier: Mapping[str, str]) -> dict[str, str | None]:
    return _difference(earlier, dict(os.environ))


def changes_to(wanted: Mapping[str, str]) -> dict[str, str | None]:
    return _difference(dict(os.environ), wanted)


def assign(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _difference(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str | None]:
    return {name: new.get(name) for name in {**old, **new} if old.get(name) != new.get(name)}
