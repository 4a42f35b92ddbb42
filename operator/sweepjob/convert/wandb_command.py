"""The command that a W&B agent would run, with its macros written out."""

import re
import shlex
from dataclasses import dataclass, field

from sweepjob.api.base import Json
from sweepjob.api.expressions import Style
from sweepjob.convert.draft import Members
from sweepjob.convert.shell import OUTPUT_FOLDER, Script, listed_values, literal, quote
from sweepjob.convert.source import Section
from sweepjob.errors import ManifestError
from sweepjob.launch.commands import variable_name
from sweepjob.launch.flags import flag_words, needs_style
from sweepjob.launch.overrides import format_for_hydra
from sweepjob.values.parameters import format_value
from sweepjob.values.placeholders import placeholder

_DEFAULT_COMMAND = ["${env}", "${interpreter}", "${program}", "${args}"]
_PREFIXES = {
    "${args}": "--",
    "${args_no_boolean_flags}": "--",
    "${args_no_equals}": "--",
    "${args_no_hyphens}": "",
    "${args_append_hydra}": "+",
    "${args_override_hydra}": "++",
}
_APPENDED = {"${args}": "flags", "${args_no_boolean_flags}": "flags", "${args_no_hyphens}": "hydra"}
_SHELL_OPERATORS = ("&&", "||", "|", ";", ">", ">>", "<", "&")
_ENVIRONMENT_MACRO = re.compile(r"\$\{envvar:([A-Z0-9_]+)\}")
_PYTHON_SPELLING = (
    'spell() { case "$1" in true) echo True;; false) echo False;; null) echo None;; *) printf %s "$1";; esac; }'
)
_PARAMETERS_FILE = f"{OUTPUT_FOLDER}/parameters.json"


@dataclass
class _Command:
    words: list[str] = field(default_factory=list)
    script: list[str] = field(default_factory=list)
    """The same words as a shell reads them, and those that only a shell can work out."""
    setup: list[str] = field(default_factory=list)
    """Lines that the script needs first. With none, no shell is needed."""

    def add(self, *words: str) -> None:
        self.words += words
        self.script += map(quote, words)


def convert_command(
    root: Section, asked: str | None, names: dict[str, str], space: Members
) -> tuple[list[str], str, dict[str, Style]]:
    """The container's command, and the `trial.arguments` and the parameters' styles that go with it."""
    words = _words(root, asked)
    arguments, styles = "none", {}
    if words[-1] in _APPENDED and _can_append(words, names, space):
        macro = words.pop()
        arguments = _APPENDED[macro]
        styles = {name: style for name in space if (style := _style(macro, listed_values(space[name])))}
    command = _Command()
    for index, word in enumerate(words):
        if word in _PREFIXES:
            for written, name in names.items():
                _add_parameter(command, word, written, name, space[name])
                if any(map(_is_written_differently, listed_values(space[name]))):
                    root.note(f"parameters.{written}", "arrives in the command as JSON, not as a Python literal")
        elif word != "${env}" or _env_has_work(words[index + 1 :]):
            _add_word(command, root, word)
    if "${program}" not in words:
        root.drop("program", "the command does not use it")
    root.note("program", "put the code in the image, or ship it with `sweepjob submit FILE --code .`")
    if command.setup:
        script = "\n".join([*dict.fromkeys(command.setup), "exec " + " \\\n  ".join(command.script)])
        return ["sh", "-c", Script(root, "command", space, splits_values=False).with_variables(script)], "none", {}
    return command.words, arguments, styles


def _words(root: Section, asked: str | None) -> list[str]:
    if asked is None:
        return [str(word) for word in root.items("command", []) or _DEFAULT_COMMAND]
    try:
        words = shlex.split(asked)
    except ValueError as error:
        raise ManifestError(("--command", f"cannot be split into words: {str(error).lower()}")) from None
    if not words:
        raise ManifestError(("--command", "is empty"))
    if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise ManifestError(("--command", f"runs in no shell, so {operator} has no meaning: write sh -c '...'"))
    root.drop("command", "--command replaces it")
    root.note("--command", "must train once, and not call wandb.agent. It gets arguments only where it says ${args}")
    return words


def _can_append(words: list[str], names: dict[str, str], space: Members) -> bool:
    """Whether `trial.arguments` would write each value just as the agent does."""
    return (
        not any(word.startswith("${args") for word in words[:-1])
        and all(written == name for written, name in names.items())
        and all(_is_appended_alike(words[-1], listed_values(expression)) for expression in space.values())
    )


def _is_appended_alike(macro: str, values: list[Json]) -> bool:
    if any(isinstance(value, dict) for value in values):
        return False
    if _APPENDED[macro] == "hydra":
        return all(format_for_hydra(value) == str(value) for value in values)
    style = _style(macro, values)
    others = (value for value in values if not (style == "switch" and isinstance(value, bool)))
    return all(flag_words("x", value, style) == [f"--x={value}"] for value in others)


def _style(macro: str, values: list[Json]) -> Style | None:
    if _APPENDED[macro] != "flags" or not any(map(needs_style, values)):
        return None
    is_switch = macro == "${args_no_boolean_flags}" and any(isinstance(value, bool) for value in values)
    return "switch" if is_switch else "value"


def _env_has_work(following: list[str]) -> bool:
    """Before a plain command, `/usr/bin/env` only searches the PATH, as a container runtime does."""
    return bool(following) and ("=" in following[0] or following[0].startswith("-"))


def _add_word(command: _Command, root: Section, word: str) -> None:
    if word == "${program}":
        if root.get("program") is None:
            raise root.refusal("program", "is missing: say how to train once, as in --command 'python train.py'")
        command.add(literal(root.text("program")))
    elif word == "${args_json_file}":
        command.setup.append(f'printf %s "$SWEEP_PARAMETERS" > {_PARAMETERS_FILE}')
        command.add(_PARAMETERS_FILE)
    elif word == "${args_json}":
        command.words.append("$(SWEEP_PARAMETERS)")
        command.script.append('"$SWEEP_PARAMETERS"')
    elif known := {"${env}": "env", "${interpreter}": "python"}.get(word):
        command.add(known)
    elif re.fullmatch(r"\$\{\w+\}", word):
        root.note("command", f"{word} is dropped, as W&B's agent drops a macro that it does not know")
    else:
        for variable in _ENVIRONMENT_MACRO.findall(word):
            root.note("command", f"{variable} came from the agent's environment: add it to the container's env")
        command.add(_ENVIRONMENT_MACRO.sub(r"$(\1)", literal(word)))


def _add_parameter(command: _Command, macro: str, written: str, name: str, expression: Members) -> None:
    flag, values = _PREFIXES[macro] + written, listed_values(expression)
    variable = f'"${variable_name(name)}"'
    if macro == "${args_no_boolean_flags}" and any(isinstance(value, bool) for value in values):
        if len(values) == 1:
            command.add(*[flag] * values[0])
        else:
            other = "" if all(isinstance(value, bool) for value in values) else f"{quote(flag)}={variable}"
            cases = f'true) set -- "$@" {quote(flag)};; false) ;;' + (f' *) set -- "$@" {other};;' if other else "")
            command.setup.append(f"case {variable} in {cases} esac")
            if '"$@"' not in command.script:
                command.script.append('"$@"')
        return
    if macro == "${args_no_equals}":
        command.add(flag)
    start = "" if macro == "${args_no_equals}" else f"{flag}="
    if not any(map(_is_spelt_differently, values)):
        command.add(start + placeholder(name))
    elif len(values) == 1:
        command.add(start + str(values[0]))
    else:
        command.setup.append(_PYTHON_SPELLING)
        command.script.append(f'{start and quote(start)}"$(spell {variable})"')


def _is_written_differently(value: Json) -> bool:
    return isinstance(value, list | dict) and str(value) != format_value(value)


def _is_spelt_differently(value: Json) -> bool:
    """The agent writes True, False and None."""
    return value is None or isinstance(value, bool)
