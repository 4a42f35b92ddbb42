"""Fills the tables of the manifest reference from the CRDs' schemas. The prose around them is written by hand."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from hack.generate.crds import sweep_schema, trial_schema
from hack.generate.structural import RULES, Converter, Schema
from sweepjob.api.expressions import Expression
from sweepjob.api.policies import Policy
from sweepjob.api.spec import INTEGER_OR_TEXT

_BLOCK = re.compile(r"<!-- generated: (\S+) -->\n.*?<!-- end -->", re.DOTALL)
_UNIONS: dict[str, Any] = {"SweepJob.spec.searchSpace": Expression, "SweepJob.spec.earlyTermination": Policy}
# The reference says what these are, but does not list their members.
_OPAQUE = ("template", "bookkeeping")


def with_tables(page: str) -> str:
    """Each `<!-- generated: Kind.path -->` ... `<!-- end -->` gets the table of that object's fields."""
    resources = {"properties": {"SweepJob": sweep_schema(), "SweepTrial": trial_schema()}}
    paths = _BLOCK.findall(page)

    def fill(block: re.Match[str]) -> str:
        path = block[1]
        schema: Schema = resources
        for name in path.split("."):
            schema = schema["properties"][name]
        elsewhere = {other.removeprefix(f"{path}.") for other in paths}
        table = _union_tables(path) if path in _UNIONS else _field_table(schema, elsewhere)
        return f"<!-- generated: {path} -->\n{table}\n<!-- end -->"

    return _BLOCK.sub(fill, page)


def _union_tables(path: str) -> str:
    source = TypeAdapter(_UNIONS[path]).json_schema()
    variants = Converter(source["$defs"]).variants(source)
    fields = {name: field for variant in variants.values() for name, field in variant["properties"].items()}
    rows: list[tuple[str, ...]] = [
        (f"`{name}`", _members(variant), variant["description"]) for name, variant in variants.items()
    ]
    return (
        f"{_table(('`type`', 'Fields (required in bold)', 'Meaning'), rows)}\n\n{_field_table({'properties': fields})}"
    )


def _members(variant: Schema) -> str:
    required = variant.get("required", ())
    return ", ".join(f"**`{name}`**" if name in required else f"`{name}`" for name in variant["properties"])


def _field_table(schema: Schema, elsewhere: set[str] | None = None) -> str:
    return _table(("Field", "Value", "Meaning"), list(_rows(schema, elsewhere or set(), "")))


def _rows(schema: Schema, elsewhere: set[str], prefix: str) -> Iterator[tuple[str, ...]]:
    for name, field in schema["properties"].items():
        facts = [_kind(field)]
        if name in schema.get("required", ()):
            facts.append("required")
        elif field.get("default", {}) not in ({}, []) and "properties" not in field:
            facts.append(f"default `{str(field['default']).lower()}`")
        yield f"`{prefix}{name}`", "; ".join(facts), field["description"]
        inner, marker = (field["items"], "[]") if "items" in field else (field, "")
        if "properties" in inner and name not in (*elsewhere, *_OPAQUE):
            yield from _rows(inner, set(), f"{prefix}{name}{marker}.")


def _kind(field: Schema) -> str:
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    match field.get("type"):
        case None:
            return "integer or `auto`" if INTEGER_OR_TEXT in field else "any"
        case "integer" | "number":
            return f"{field['type']}{_range(field)}"
        case "array":
            return f"list of up to {field['maxItems']:,}" if "maxItems" in field else "list"
        case "object" if "properties" not in field:
            return f"map of up to {field['maxProperties']:,}" if "maxProperties" in field else "map"
        case "string" if RULES in field:
            return "duration"
    return "time" if field.get("format") == "date-time" else str(field["type"])


def _range(field: Schema) -> str:
    if "minimum" not in field:
        return ""
    if field.get("maximum", float("inf")) < 10**9:
        return f", {field['minimum']:,} to {field['maximum']:,}"
    return f" {'>' if field.get('exclusiveMinimum') else '≥'} {field['minimum']}"


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))
