"""Reads YAML or JSON by kubectl's rules, within limits that no real manifest comes near."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from sweepjob.api.base import Json
from sweepjob.errors import ManifestError, Problem
from sweepjob.values.plain import MAX_DEPTH, TOO_DEEP
from sweepjob.values.scalars import key_text, read_scalar

MAX_BYTES = 3 * 2**20
_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = {_TAG + name for name in ("int", "float", "bool", "null")}


@dataclass
class Documents:
    data: list[Json] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    """A sentence for each key that a map holds twice with different values. The last one counts."""
    misread: list[Problem] = field(default_factory=list)
    """Keys that do not arrive as they were written, such as `n`."""


def read_documents(content: bytes, source: str) -> Documents:
    """The documents that are not empty. `source` names the file in errors."""
    try:
        documents = _read_json(content) or _YamlReader(content, source).read()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ManifestError((f"{source}, line {line}", _explain(error, content))) from None
    except yaml.reader.ReaderError as error:
        raise ManifestError((source, f"{error.reason} at byte {error.position}: save the file as UTF-8 text")) from None
    except RecursionError:
        raise ManifestError((source, TOO_DEEP)) from None
    documents.data = [document for document in documents.data if document is not None]
    return documents


def _read_json(content: bytes) -> Documents | None:
    """JSON is nearly YAML, but not quite: it may escape a character as two surrogates."""
    repeats: list[str] = []

    def build_map(pairs: list[tuple[str, Json]]) -> Json:
        members = dict(pairs)
        repeats.extend(f"{key!r} is given twice in one map" for key, value in pairs if members[key] != value)
        return members

    try:
        return Documents([json.loads(content, object_pairs_hook=build_map, parse_constant=str)], repeats)
    except ValueError:
        return None


def _explain(error: yaml.MarkedYAMLError, content: bytes) -> str:
    lines = content.splitlines()
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark and mark.line < len(lines)]
    line = lines[marks[0].line] if marks else b""
    problem = str(error.problem)
    if isinstance(error, _RefusalError):
        return problem
    if b"\t" in line:
        hint = ". Indent with spaces, not tabs"
    elif b"```" in line:
        hint = ". Remove the Markdown fence, ```"
    elif b"${{" in line and "flow" in str(error.context):
        hint = '. Inside [ ] or { }, put quotes around text that holds a placeholder: "${{...}}"'
    elif "\N{NO-BREAK SPACE}".encode() in content:
        hint = ". The file holds no-break spaces, as text copied from a web page may: replace them with spaces"
    elif error.context_mark:
        hint = f" ({error.context} that starts on line {error.context_mark.line + 1})"
    else:
        hint = ". Check the indentation, and put quotes around text that holds a colon"
    return f"not valid YAML: {problem}{hint}"


class _RefusalError(yaml.MarkedYAMLError):
    def __init__(self, problem: str, event: yaml.Event) -> None:
        super().__init__(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


class _YamlReader:
    """Builds values from the parser's events, so that a limit stops the work as soon as it is passed."""

    def __init__(self, content: bytes, source: str) -> None:
        self._source = source
        self._events: Iterator[yaml.Event] = yaml.parse(content, yaml.CSafeLoader)
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._size = 0
        self._documents = Documents()

    def read(self) -> Documents:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                self._documents.data.append(self._value(next(self._events), depth=0))
        return self._documents

    def _value(self, event: yaml.Event, depth: int) -> Json:
        if depth > MAX_DEPTH:
            raise _RefusalError(TOO_DEEP, event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        size_before = self._size
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            is_typed = event.tag in _TYPED_TAGS or (event.tag is None and not event.style)
            value = read_scalar(event.value) if is_typed else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._members()]
        else:
            value = self._map(depth + 1)
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: yaml.AliasEvent) -> Json:
        if event.anchor not in self._anchors:
            raise _RefusalError(f"*{event.anchor} names no finished anchor above it; if it is text, quote it", event)
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > MAX_BYTES:
            raise _RefusalError(f"aliases expand to more than {MAX_BYTES // 2**20} MiB", event)
        return value

    def _map(self, depth: int) -> dict[str, Json]:
        members: dict[str, Json] = {}
        written: dict[str, Json] = {}
        for event in self._members():
            key, value = self._value(event, depth), self._value(next(self._events), depth)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and not event.style:
                members |= _merged(value, event)  # To kubectl, a merge overrides the keys written above it.
                continue
            if key is None or isinstance(key, list | dict):
                raise _RefusalError("a key must be text: put quotes around it, or around the whole value", event)
            name = key_text(key)
            if isinstance(event, yaml.ScalarEvent) and event.value != name and event.start_mark:
                advice = f'YAML reads the bare name {event.value} as {name}. Put it in quotes: "{event.value}"'
                self._documents.misread.append((f"{self._source}, line {event.start_mark.line + 1}", advice))
            if written.get(name, value) != value and event.start_mark:
                self._documents.repeats.append(f"{name!r} is given again on line {event.start_mark.line + 1}")
            members[name] = written[name] = value
        return members


def _merged(value: Json, event: yaml.Event) -> dict[str, Json]:
    maps = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in maps):
        raise _RefusalError("<< merges only a map or a list of maps", event)
    return {key: member for each in reversed(maps) for key, member in each.items()}
