"""Turns pydantic's JSON schema into the structural schema that a CRD needs: no references, unions or constants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from sweepjob.api.base import DURATION_PATTERN
from sweepjob.api.spec import INTEGER_OR_TEXT

Schema = dict[str, Any]

PRESERVE = "x-kubernetes-preserve-unknown-fields"
RULES = "x-kubernetes-validations"

_SHARED_KEYWORDS = (
    *("type", "description", "enum", "format", "pattern", "default", "required"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)


def rule(condition: str, message: str, field: str | None = None) -> Schema:
    """A CEL rule. Its error is reported on `field`, a path below the object that carries the rule."""
    return {"rule": condition, "message": message} | ({"fieldPath": f".{field}"} if field else {})


def has(field: str, holder: str = "self") -> str:
    # The CEL compiler hides fields that hold arbitrary JSON, but they are there at run time.
    return f"has(dyn({holder}).{field})"


def listed(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


@dataclass(frozen=True)
class Converter:
    """Converts the parts of one model's JSON schema."""

    definitions: dict[str, Schema]

    def convert(self, source: Schema) -> Schema:
        if "$ref" in source:
            return self.convert(self.definitions[source["$ref"].rpartition("/")[2]] | _without(source, "$ref"))
        if "anyOf" in source:
            (present,) = (option for option in source["anyOf"] if option != {"type": "null"})
            return self.convert(present | _without(source, "anyOf")) | {"nullable": True}
        if "oneOf" in source:
            return _merge_variants(self.variants(source)) | _keywords(source)
        schema = _keywords(source)
        match source.get("type"):
            case None if INTEGER_OR_TEXT in source:
                return schema | {INTEGER_OR_TEXT: True}
            case None:
                return schema | {PRESERVE: True, "nullable": True}
            case "array":
                return schema | {"items": self.convert(source["items"])}
            case "object":
                return schema | self._members(source)
            case _ if schema.get("pattern") == DURATION_PATTERN:
                matches = f"self.matches(r'{schema.pop('pattern')}')"
                return schema | {RULES: [rule(matches, "is not a duration: write it like 90s, 1h30m or 2d")]}
        return schema

    def variants(self, union: Schema) -> dict[str, Schema]:
        """The members of a union by the value of their `type` field."""
        members = [self.convert(member) for member in union["oneOf"]]
        return {member["properties"].pop("type")["default"]: member for member in members}

    def _members(self, source: Schema) -> Schema:
        if "properties" in source:
            return {"properties": {name: self.convert(field) for name, field in source["properties"].items()}}
        (values,) = source.get("patternProperties", {}).values() or [source["additionalProperties"]]
        if values is True or values == {}:
            return {PRESERVE: True}
        return {"additionalProperties": self.convert(values)}


def structural_schema(model: type[BaseModel]) -> Schema:
    source = model.model_json_schema()
    return Converter(source.get("$defs", {})).convert(source)


def _without(schema: Schema, key: str) -> Schema:
    return {name: value for name, value in schema.items() if name != key}


def _keywords(source: Schema) -> Schema:
    schema = {keyword: source[keyword] for keyword in _SHARED_KEYWORDS if source.get(keyword) is not None}
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    if "exclusiveMinimum" in source:
        schema |= {"minimum": source["exclusiveMinimum"], "exclusiveMinimum": True}
    return schema


def _merge_variants(variants: dict[str, Schema]) -> Schema:
    """One object with the fields of all variants, and rules that keep each field to its own."""
    meanings = "".join(f"\n- `{name}`: {variant['description']}" for name, variant in variants.items())
    properties = {"type": {"type": "string", "description": f"One of:{meanings}", "enum": list(variants)}}
    rules = []
    for field in dict.fromkeys(field for variant in variants.values() for field in variant["properties"]):
        owners = [name for name, variant in variants.items() if field in variant["properties"]]
        needing = [name for name in owners if field in variants[name].get("required", ())]
        schema, *others = (_without(variants[name]["properties"][field], "nullable") for name in owners)
        if any(other != schema for other in others):
            raise ValueError(f"{field} must have the same schema in {listed(owners, 'and')}")
        if len(owners) < len(variants):
            schema = _variant_field(schema, owners)
            advice = f"{field} goes only with type {listed(owners, 'or')}: remove it, or change the type"
            rules.append(rule(f"!{has(field)} || self.type in {owners}", advice, field))
        if needing:
            advice = f"{field} is required with type {listed(needing, 'or')}: add it"
            rules.append(rule(f"{has(field)} || !(self.type in {needing})", advice, field))
        properties[field] = schema
    return {"type": "object", "required": ["type"], "properties": properties, RULES: rules}


def _variant_field(schema: Schema, owners: list[str]) -> Schema:
    """The API server would fill in a default for every variant, so the description carries it instead."""
    default = f" If unset, {str(schema['default']).lower()}." if "default" in schema else ""
    description = f"{schema['description']}{default} For {listed([f'`{name}`' for name in owners], 'and')}."
    return _without(schema, "default") | {"description": description}
