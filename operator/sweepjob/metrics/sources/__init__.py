"""One module for each value of `metrics.source`, with its class as `SOURCE`. Each is imported on use."""

from importlib import import_module
from typing import get_args

from sweepjob.api.choices import DEFAULT_SOURCE, SourceName
from sweepjob.metrics.source import Source, TrainerSetup


def find_source(name: str) -> type[Source]:
    source: type[Source] = import_module(f"{__name__}.{name}").SOURCE
    return source


def other_sources(name: str) -> dict[str, type[Source]]:
    return {other: find_source(other) for other in get_args(SourceName) if other != name}


def listening_sources(name: str) -> list[type[Source]]:
    """The named one comes last. The default always listens, so that a script which uses it as well does not fail."""
    return [find_source(each) for each in dict.fromkeys((DEFAULT_SOURCE, name))]


def trainer_environment(
    source: str, folder: str, *, host: str, port: int, prefix: str, trainer: TrainerSetup
) -> dict[str, str]:
    """The variables to set for the trainer."""
    existing = trainer.variables
    variables: dict[str, str] = {}
    for each in listening_sources(source):
        variables |= each.variables(folder, f"http://{host}:{port}{prefix}", trainer)
    if any(name.lower() in ("http_proxy", "all_proxy") for name in existing):
        # curl and requests send even loopback traffic to a proxy unless told otherwise.
        for name, other in (("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")):
            exempt = existing.get(name) or existing.get(other)
            variables[name] = exempt if exempt == "*" else f"{exempt},{host}" if exempt else host
    return variables
