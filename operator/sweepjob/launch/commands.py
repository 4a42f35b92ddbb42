"""Finds the trainer in a pod template, and works out how its command is to receive the parameters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, NoReturn, Self

from pydantic import Field, ValidationError

from sweepjob.api.base import Json, Model
from sweepjob.api.spec import TrialSettings
from sweepjob.errors import ManifestError
from sweepjob.search.space import Space
from sweepjob.values.parameters import format_value
from sweepjob.values.placeholders import PARAMETER_PREFIX, PLACEHOLDER, TRIAL_VARIABLES, placeholder, written
from sweepjob.values.plain import as_applied

SHELL_SAFE = re.compile(r"[A-Za-z0-9_.,:=+/@%-]+")

_SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "zsh"})
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+][A-Za-z]*[oO]|--rcfile|--init-file")

Mode = Literal["flags", "hydra", "none"]


def variable_name(parameter: str) -> str:
    return "SWEEP_PARAM_" + re.sub(r"\W", "_", parameter).upper()


class _Variable(Model):
    name: str
    value: str = ""


class _Container(Model):
    name: str
    command: list[str] = Field(default_factory=list)
    args: list[str] = Field(default_factory=list)
    env: list[_Variable] = Field(default_factory=list)


class _PodSpec(Model):
    containers: list[_Container]


class _Template(Model):
    spec: _PodSpec


@dataclass(frozen=True)
class Trainer:
    """The container that trains, as the template has it."""

    position: int
    words: list[str]
    """Its `command` followed by its `args`."""
    variables: list[str]
    """The values of its `env`."""
    script: int | None
    """Which of the words is a shell script, if any."""
    pod: Json
    container: Json

    @classmethod
    def find(cls, settings: TrialSettings) -> Self:
        containers = _containers(settings.template)
        names = [container.name for container in containers]
        if settings.container is not None and settings.container not in names:
            advice = f"the template has no container called {settings.container!r}, only {', '.join(names)}"
            raise ManifestError(("spec.trial.container", advice))
        position = names.index(settings.container) if settings.container else 0
        trainer = containers[position]
        words = trainer.command + trainer.args
        variables = [variable.value for variable in trainer.env]
        pod = (settings.template or {})["spec"]
        return cls(position, words, variables, _script_position(words), pod, pod["containers"][position])

    @property
    def path(self) -> str:
        return f"spec.trial.template.spec.containers[{self.position}]"

    def refuse(self, advice: str) -> NoReturn:
        raise ManifestError((self.path, advice))


def argument_mode(settings: TrialSettings, trainer: Trainer, space: Space) -> Mode:
    """Resolves `arguments: auto`, and refuses a template in which a parameter would not arrive as it is."""
    targets = _targets(space)
    _check_placeholders(trainer, space, targets)
    if settings.arguments != "auto":
        if settings.arguments != "none" and trainer.script is not None:
            _check_script_takes_arguments(trainer, trainer.script)
        return settings.arguments

    named = _named_parameters(trainer, targets)
    missing = sorted(set(space.leaves) - named)
    if not missing:
        return "none"
    ways = f'{placeholder(missing[0])} or "${variable_name(missing[0])}"'
    if named:
        trainer.refuse(
            f"the template names some parameters but not {', '.join(missing)}. Name all, as in {ways}; "
            "or set trial.arguments to flags to have all appended, or to none if the script reads its environment"
        )
    if trainer.script is not None:
        trainer.refuse(
            f"a shell script ignores appended flags. Name each parameter in it, as in {ways}; "
            "or set trial.arguments to none if the script reads its environment"
        )
    if not trainer.words:
        trainer.refuse(
            "with neither command nor args, appended flags would replace the image's CMD. Give the command; "
            "or set trial.arguments to flags if the image's ENTRYPOINT is the training script"
        )
    return "flags"


def _containers(template: Json) -> list[_Container]:
    if template is None:
        raise ManifestError(("spec.trial.template", "this is required: give the pod template that runs one trial"))
    try:
        containers = _Template.model_validate(as_applied(template, "spec.trial.template")).spec.containers
    except ValidationError as error:
        detail = error.errors()[0]
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
        advice = f"{detail['input']!r} must be text: put it in quotes" if detail["type"] == "string_type" else None
        raise ManifestError((f"spec.trial.template{path}", advice or detail["msg"].lower())) from None
    if not containers:
        raise ManifestError(("spec.trial.template.spec.containers", "list the container that trains"))
    return containers


def _script_position(words: list[str]) -> int | None:
    """Finds the script of `sh -c SCRIPT`, also behind wrappers such as `env` and options such as `-o pipefail`."""
    for start, word in enumerate(words):
        if PurePosixPath(word).name not in _SHELLS:
            continue
        position, takes_script = start + 1, False
        while position < len(words) and words[position].startswith(("-", "+")):
            takes_script |= bool(re.fullmatch(r"-[A-Za-z]*c[A-Za-z]*", words[position]))
            position += 2 if _SHELL_OPTION_WITH_VALUE.fullmatch(words[position]) else 1
        if takes_script and position < len(words):
            return position
    return None


def _targets(space: Space) -> dict[str, set[str]]:
    """Each name that a template may use, and the flattened parameters that it delivers."""
    targets = {leaf: {leaf} for leaf in space.leaves}
    for name in space.root.members:
        targets[name] = {leaf for leaf in space.leaves if leaf == name or leaf.startswith(f"{name}.")}
    owners: dict[str, str] = {}
    for name in sorted(targets):
        if (other := owners.setdefault(variable_name(name), name)) != name:
            advice = f"{other} and {name} would both be passed as {variable_name(name)}: rename one"
            raise ManifestError(("spec.searchSpace", advice))
    return targets


def _named_parameters(trainer: Trainer, targets: Mapping[str, set[str]]) -> set[str]:
    text = "\n".join(trainer.words + trainer.variables)
    mentioned = {*PLACEHOLDER.findall(text), *re.findall(r"SWEEP_PARAM\w+", text)}
    return {
        leaf
        for name, leaves in targets.items()
        if mentioned & {PARAMETER_PREFIX + name, variable_name(name), "SWEEP_PARAMETERS"}
        for leaf in leaves
    }


def _check_placeholders(trainer: Trainer, space: Space, targets: Mapping[str, set[str]]) -> None:
    for position, text, reference in _placeholders(trainer):
        name, shown = reference.removeprefix(PARAMETER_PREFIX), written(reference)
        if reference in TRIAL_VARIABLES:
            continue
        if name == reference or name not in targets:
            known = [*(PARAMETER_PREFIX + name for name in sorted(targets)), *TRIAL_VARIABLES]
            trainer.refuse(f"{shown} is not a placeholder here. These are: {', '.join(known)}")
        instead = f'Write "${variable_name(name)}" instead'
        if position is not None and position == trainer.script and not _is_shell_safe(space, name, targets):
            trainer.refuse(f"{shown} can be absent, or hold characters that the shell would interpret. {instead}")
        is_absent_at_times = name not in space.root.members and space.leaves[name].conditional
        if is_absent_at_times and position is not None and not re.fullmatch(rf"[^=\s]+={PLACEHOLDER.pattern}", text):
            trainer.refuse(
                f"{shown} is absent from some trials. Write it as one argument, --NAME={shown}, "
                "which those trials go without"
            )
    script = "" if trainer.script is None else trainer.words[trainer.script]
    for name in targets:
        # The kubelet pastes $(NAME) into the script before the shell reads it.
        if f"$({variable_name(name)})" in script and not _is_shell_safe(space, name, targets):
            trainer.refuse(
                f'the shell would interpret $({variable_name(name)}). Write "${variable_name(name)}" instead'
            )


def _placeholders(trainer: Trainer) -> Iterator[tuple[int | None, str, str]]:
    """Each placeholder, with the text that holds it and that text's position among the words."""
    texts = [*enumerate(trainer.words), *((None, value) for value in trainer.variables)]
    return ((position, text, name) for position, text in texts for name in PLACEHOLDER.findall(text))


def _is_shell_safe(space: Space, name: str, targets: Mapping[str, set[str]]) -> bool:
    if targets[name] != {name} or space.leaves[name].conditional:
        return False
    return all(SHELL_SAFE.fullmatch(format_value(value)) for value in space.leaves[name].listed)


def _check_script_takes_arguments(trainer: Trainer, script: int) -> None:
    if not re.search(r"\$\{?[@*1-9]", trainer.words[script]):
        trainer.refuse('the shell script ignores appended arguments: pass them on with "$@"')
    if script == len(trainer.words) - 1:
        trainer.refuse("the shell would take the first appended argument as $0: add a word such as sh after the script")
