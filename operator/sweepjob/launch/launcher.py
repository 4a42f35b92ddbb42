"""What a trial receives: its command, arguments and environment."""

import copy

from sweepjob.api.base import Json, Parameters
from sweepjob.api.spec import TrialSettings
from sweepjob.engine.executor import Attempt
from sweepjob.launch.arguments import as_flags, as_overrides, chosen_styles
from sweepjob.launch.commands import SHELL_SAFE, Trainer, argument_mode, variable_name
from sweepjob.search.nodes import listed
from sweepjob.search.space import Space
from sweepjob.values.parameters import flatten, format_value
from sweepjob.values.placeholders import PARAMETER_PREFIX, PLACEHOLDER, TRIAL_VARIABLES, fill, written
from sweepjob.values.plain import as_applied


class Launcher:
    """Fills in the pod template for each trial. Raises ManifestError if a parameter could not arrive."""

    def __init__(self, settings: TrialSettings, space: Space) -> None:
        self._settings = settings
        self._trainer = Trainer.find(settings)
        self.template: Json = as_applied(settings.template)
        self._mode = argument_mode(settings, self._trainer, space)
        self._space = space
        self._has_styles = any(each.origin.style for each in listed(space.root))

    def render(self, attempt: Attempt, output_dir: str, resume_dir: str | None = None) -> tuple[Json, Json]:
        """A copy of the template for the attempt, and the trainer's container within it.

        Values are escaped for the kubelet, which expands `$(NAME)` and `$$` in commands and variables.
        """
        template = copy.deepcopy(self.template)
        container = template["spec"]["containers"][self._trainer.position]
        texts = {
            name: format_value(value) for name, value in (flatten(attempt.parameters) | attempt.parameters).items()
        }
        facts = dict(zip(TRIAL_VARIABLES, (attempt.trial, str(attempt.index), output_dir), strict=True))
        self._check_script(facts)
        named = facts | {PARAMETER_PREFIX + name: text for name, text in texts.items()}
        replacements = {name: escape(text) for name, text in named.items()}

        for key in container.keys() & {"command", "args"}:
            container[key] = [fill(word, replacements) for word in container[key] if _is_active(word, replacements)]
        if appended := self._arguments(attempt.parameters, resume_dir):
            container["args"] = [*container.get("args", []), *map(escape, appended)]

        ours = {
            **{TRIAL_VARIABLES[placeholder]: text for placeholder, text in facts.items()},
            **{variable_name(name): text for name, text in sorted(texts.items())},
            "SWEEP_PARAMETERS": format_value(attempt.parameters),
            "SWEEP_ATTEMPT": str(attempt.number),
            **({"SWEEP_RESUME_FROM": resume_dir} if resume_dir else {}),
        }
        theirs = [
            variable | {"value": fill(variable["value"], replacements)} if "value" in variable else variable
            for variable in container.get("env", [])
            if variable["name"] not in ours and _is_active(variable.get("value", ""), replacements)
        ]
        if all(variable["name"] != "PYTHONUNBUFFERED" for variable in theirs):
            ours["PYTHONUNBUFFERED"] = "1"
        # Ours come first, so that theirs can refer to them as $(NAME).
        container["env"] = [{"name": name, "value": escape(text)} for name, text in ours.items()] + theirs
        return template, container

    def _arguments(self, parameters: Parameters, resume_dir: str | None) -> list[str]:
        if self._mode == "hydra":
            return as_overrides(parameters)
        styles = chosen_styles(parameters, self._space) if self._has_styles else {}
        flags = as_flags(parameters, styles) if self._mode == "flags" else []
        is_plain_command = self._settings.arguments == "auto" and self._trainer.words and self._trainer.script is None
        if resume_dir and (self._mode == "flags" or is_plain_command):
            flags.append(f"--resume-from={resume_dir}")
        return flags

    def _check_script(self, facts: dict[str, str]) -> None:
        """On a user's own machine, the output folder's path can hold anything."""
        script = "" if self._trainer.script is None else self._trainer.words[self._trainer.script]
        for name in facts.keys() & PLACEHOLDER.findall(script):
            if not SHELL_SAFE.fullmatch(facts[name]):
                self._trainer.refuse(
                    f"the shell would interpret {facts[name]!r}. "
                    f'Write "${TRIAL_VARIABLES[name]}" instead of {written(name)}'
                )


def escape(text: str) -> str:
    """Keeps the kubelet from expanding anything in a text."""
    return text.replace("$", "$$")


def _is_active(text: str, replacements: dict[str, str]) -> bool:
    return all(name in replacements for name in PLACEHOLDER.findall(text))
