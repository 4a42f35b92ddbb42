"""The CustomResourceDefinitions: the models' schemas, plus what only the API server needs to know."""

from collections.abc import Iterator

import yaml
from pydantic import BaseModel

from hack.generate.rules import SWEEP_RULES, forbid_edits
from hack.generate.structural import PRESERVE, RULES, Schema, structural_schema
from sweepjob.api.log import SweepLog
from sweepjob.api.names import GROUP, VERSION
from sweepjob.api.spec import EDITABLE, SweepSpec
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial

_HEADER = "# Generated from operator/sweepjob/api by `make generate`. Do not edit.\n"
_HEAD: Schema = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}

# A whole pod schema is about 1 MB and would go stale. This outline catches a template at the wrong depth.
_POD_TEMPLATE: Schema = {
    "type": "object",
    "required": ["spec"],
    "properties": {
        "metadata": {"type": "object", "description": "The pod's labels and annotations.", PRESERVE: True},
        "spec": {
            "type": "object",
            "description": "The pod's spec: see `kubectl explain pod.spec`.",
            "required": ["containers"],
            PRESERVE: True,
            "properties": {
                "containers": {
                    "type": "array",
                    "description": "The trainer, and any containers that run beside it.",
                    "minItems": 1,
                    "maxItems": 100,
                    "items": {
                        "type": "object",
                        "required": ["name"],
                        PRESERVE: True,
                        "properties": {
                            "name": {"type": "string", "description": "The container's name.", "maxLength": 63}
                        },
                    },
                }
            },
        },
    },
}


def _column(name: str, kind: str, path: str, *, wide: bool = False) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


_AGE = _column("Age", "date", ".metadata.creationTimestamp")
_SWEEP_COLUMNS = [
    _column("Phase", "string", ".status.phase"),
    _column("Progress", "string", ".status.progress"),
    _column("Pending", "integer", ".status.trials.pending", wide=True),
    _column("Running", "integer", ".status.trials.running"),
    _column("Succeeded", "integer", ".status.trials.succeeded", wide=True),
    _column("Stopped", "integer", ".status.trials.stopped"),
    _column("Failed", "integer", ".status.trials.failed"),
    _column("Metric", "string", ".spec.objective.primaryMetric", wide=True),
    _column("Best Score", "number", ".status.bestTrial.score"),
    _column("Best Trial", "string", ".status.bestTrial.name"),
    _column("Reason", "string", ".status.reason"),
    _AGE,
    _column("Sampling", "string", ".spec.sampling.algorithm", wide=True),
    _column("Policy", "string", ".spec.earlyTermination.type", wide=True),
    _column("Message", "string", ".status.message", wide=True),
]
_TRIAL_COLUMNS = [
    _column("Phase", "string", ".status.phase"),
    _column("Score", "number", ".status.score"),
    _column("Intervals", "integer", ".status.intervals"),
    _column("Reason", "string", ".status.reason"),
    _column("Parameters", "string", ".status.summary"),
    _AGE,
    _column("Sweep", "string", r".metadata.labels.sweepjob\.dev/sweep", wide=True),
    _column("Attempt", "integer", ".status.attempt", wide=True),
    _column("Exit Code", "integer", ".status.exitCode", wide=True),
    _column("Message", "string", ".status.message", wide=True),
]


def manifests() -> dict[str, str]:
    """Each CRD's file name and text."""
    sweeps = _definition(SweepJob, sweep_schema(), ["sweep", "sweeps", "sj"], _SWEEP_COLUMNS)
    trials = _definition(SweepTrial, trial_schema(), ["strial", "strials"], _TRIAL_COLUMNS)
    trials["spec"]["versions"][0]["selectableFields"] = [{"jsonPath": ".status.phase"}]
    return {
        f"{crd['spec']['names']['plural']}.yaml": _HEADER + yaml.dump(crd, Dumper=_Dumper, sort_keys=False, width=120)
        for crd in (sweeps, trials, _log_definition())
    }


def _log_definition() -> Schema:
    """It has no status, and no category: `kubectl get sweeping` must not fetch every log."""
    schema = structural_schema(SweepLog)
    schema["properties"] |= _HEAD
    logs = _definition(SweepLog, schema, [], [_column("Left Out", "integer", ".spec.leftOut"), _AGE])
    names, (version,) = logs["spec"]["names"], logs["spec"]["versions"]
    del names["shortNames"], names["categories"], version["subresources"]
    return logs


def sweep_schema() -> Schema:
    schema = _resource_schema(SweepJob)
    spec, trial = _at(schema, "spec"), _at(schema, "spec.trial")
    _add_factory_defaults(spec, SweepSpec)

    # Only a simulated sweep can do without a pod template.
    spec["required"].append("trial")
    trial["required"] = ["template"]
    del trial["default"]
    trial["properties"]["template"] = {"description": _at(trial, "template")["description"]} | _POD_TEMPLATE

    for path, rules in SWEEP_RULES.items():
        _at(schema, path).setdefault(RULES, []).extend(rules)
    forbid_edits(spec, EDITABLE, "cannot be edited: make a new sweep, with this one as its warmStart")

    _at(schema, "status.conditions").update({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]})
    # Otherwise a server-side apply could not remove a parameter that another client had written.
    _at(spec, "searchSpace")["x-kubernetes-map-type"] = "atomic"
    _at(schema, "status.bestTrial")["x-kubernetes-map-type"] = "atomic"
    return schema


def trial_schema() -> Schema:
    schema = _resource_schema(SweepTrial)
    spec = _at(schema, "spec")
    forbid_edits(spec, ("stop",), "cannot be edited: a trial is a record, and only its spec.stop can change")
    _at(spec, "parameters")["x-kubernetes-map-type"] = "atomic"
    return schema


def _resource_schema(model: type[BaseModel]) -> Schema:
    schema = structural_schema(model)
    schema["properties"] |= _HEAD
    schema["required"] = ["spec"]
    # The status holds what the operator wrote and no more, except that it is Pending before the first write.
    status = _at(schema, "status")
    for field in _descendants(status):
        field.pop("default", None)
    status["default"] = {"phase": "Pending"}
    return schema


def _add_factory_defaults(schema: Schema, model: type[BaseModel]) -> None:
    """JSON schema omits these. With them, writing out a default later is no edit, and rules can rely on it."""
    for name, field in model.model_fields.items():
        if field.default_factory is not None:
            child = schema["properties"][field.alias or name]
            child["default"] = [] if child["type"] == "array" else {}
            if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
                _add_factory_defaults(child, field.annotation)
                child["default"] = {
                    key: each["default"] for key, each in child["properties"].items() if "default" in each
                }


def _at(schema: Schema, path: str) -> Schema:
    for name in filter(None, path.split(".")):
        schema = schema["additionalProperties"] if name == "*" else schema["properties"][name]
    return schema


def _descendants(schema: Schema) -> Iterator[Schema]:
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield child
        yield from _descendants(child)


def _definition(model: type[BaseModel], schema: Schema, short_names: list[str], columns: list[Schema]) -> Schema:
    kind = model.__name__
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        # Deleting a CRD deletes all its objects, so `helm uninstall` must leave it.
        "metadata": {"name": f"{plural}.{GROUP}", "annotations": {"helm.sh/resource-policy": "keep"}},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "plural": plural,
                "singular": kind.lower(),
                "shortNames": short_names,
                "categories": ["sweeping"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": schema},
                }
            ],
        },
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True
