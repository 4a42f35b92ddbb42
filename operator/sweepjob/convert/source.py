"""Reads another system's file, and keeps track of what was read, so that nothing is dropped in silence."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from sweepjob.api.base import Json
from sweepjob.errors import ManifestError, Problem
from sweepjob.explaining import bare, closest, not_one_of, show
from sweepjob.values.parameters import is_number
from sweepjob.values.scalars import key_text, read_scalar


@dataclass(frozen=True)
class Source:
    path: Path
    documents: list[Json]
    """All of the file's documents, the sweep among them."""
    image: str | None
    """The image that the user asked for."""
    command: str | None
    """The command line that the user asked for."""


class _PythonLoader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Json, Json]:
        return {key_text(key): value for key, value in super().construct_mapping(node, deep).items()}


_PythonLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+$"), list("-+.0123456789")
)
for _tag in ("timestamp", "value", "binary"):
    _PythonLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_as_python(content: bytes, name: str) -> list[Json]:
    """As the clients of Azure ML and W&B read a file: `y` is text, `1.0` a float, and nulls stay.

    PyYAML has no limits of its own, so `read_documents` must have accepted the content.
    """
    try:
        return list(yaml.load_all(content, _PythonLoader))
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise ManifestError((name, f"not valid YAML: {getattr(error, 'problem', error)}")) from None


class Section:
    """A map in the source file. Null members count as absent."""

    def __init__(self, members: Json, path: str = "", notes: list[Problem] | None = None) -> None:
        if not isinstance(members, dict):
            raise ManifestError((path, f"must be a map, not {show(members)}"))
        self.members: dict[str, Json] = members
        self.path = path
        self.notes: list[Problem] = [] if notes is None else notes
        self._asked: set[str] = set()
        self._children: dict[str, Section] = {}

    def __contains__(self, key: str) -> bool:
        return self.members.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def at(self, key: str) -> str:
        return ".".join(part for part in (self.path, key) if part)

    def note(self, key: str, text: str) -> None:
        self.notes.append((self.at(key), text))

    def refusal(self, key: str, text: str) -> ManifestError:
        return ManifestError((self.at(key), text))

    def get(self, key: str) -> Json:
        self._asked.add(key)
        if key not in self.members:
            for written in self.members:
                if written not in self._asked and bare(written) == bare(key):
                    raise self.refusal(written, f"unknown field: did you mean {key}?")
        return self.members.get(key)

    def require(self, key: str) -> Json:
        if self.get(key) is None:
            written = closest(key, self.members.keys() - self._asked)
            raise self.refusal(key, f"is missing: is {written} meant to be it?" if written else "is missing")
        return self.members[key]

    def skip(self, *keys: str) -> None:
        """For fields that say nothing about the sweep."""
        self._asked.update(keys)

    def drop(self, key: str, why: str) -> None:
        if self.get(key) not in (None, "", [], {}):
            self.note(key, f"dropped: {why}")

    def text(self, key: str, default: str | None = None) -> str:
        """Required, unless there is a default. The same goes for the other types."""
        value = self._value(key, default)
        if isinstance(value, list | dict):
            raise self.refusal(key, f"must be text, not {show(value)}")
        return str(value)

    def word(self, key: str, known: Collection[str], default: str | None = None) -> str:
        """One of the known words, in any letter case."""
        written = self.text(key, default)
        for word in known:
            if bare(word) == bare(written):
                return word
        raise self.refusal(key, not_one_of(written, known))

    def number(self, key: str, default: float | None = None) -> float:
        value = self._value(key, default)
        number: float = read_scalar(value.strip()) if isinstance(value, str) else value
        if not is_number(number) or not abs(number) < 1e308:
            raise self.refusal(key, f"must be a number, not {show(value)}")
        return number

    def integer(self, key: str, default: int | None = None) -> int:
        number = self.number(key, default)
        if number != math.floor(number):
            raise self.refusal(key, f"must be a whole number, not {number}")
        return int(number)

    def optional_integer(self, key: str) -> int | None:
        return None if self.get(key) is None else self.integer(key)

    def items(self, key: str, default: list[Json] | None = None) -> list[Json]:
        value = self._value(key, default)
        if not isinstance(value, list):
            raise self.refusal(key, f"must be a list, not {show(value)}")
        return value

    def section(self, key: str, *, required: bool = False) -> Section:
        return self.child(key, self._value(key, None if required else {}))

    def sections(self, key: str) -> list[Section]:
        return [self.child(f"{key}[{index}]", item) for index, item in enumerate(self.items(key, []))]

    def child(self, key: str, members: Json) -> Section:
        if key not in self._children:
            self._children[key] = Section(members, self.at(key), self.notes)
        return self._children[key]

    def rest(self) -> dict[str, Json]:
        """The members not yet read, which the caller now accounts for."""
        rest = {key: value for key, value in self.members.items() if key not in self._asked and value is not None}
        self.skip(*rest)
        return rest

    def whole(self) -> dict[str, Json]:
        """All members, for a map that is carried over as it is."""
        self.skip(*self.members)
        return self.members

    def finish(self) -> None:
        """Notes every field that nothing has read."""
        absent = self._asked - self.members.keys()
        for key in self.rest():
            meant = closest(key, absent)
            self.note(key, f"dropped: did you mean {meant}?" if meant else "dropped: SweepJob has nothing like it")
        for child in self._children.values():
            child.finish()

    def _value(self, key: str, default: Json) -> Json:
        value = self.require(key) if default is None else self.get(key)
        return default if value is None else value
