"""Turns a shell command that holds placeholders into a container's command, in which values stay text."""

import re
import shlex

from sweepjob.api.base import Json
from sweepjob.convert.draft import Members
from sweepjob.convert.source import Section
from sweepjob.launch.commands import SHELL_SAFE, variable_name
from sweepjob.values import placeholders
from sweepjob.values.parameters import format_value

_PLACEHOLDER = r"\$\{\{(?:parameters|trial)\.[\w./-]+\}\}"
_SYNTAX = re.compile(r"[|&;<>()$`\\*?\[{~#!\n]|^\s*(\w+=|(cd|export|source|set|exec|eval|time|\.)\s)")
_TOKEN = re.compile(rf"{_PLACEHOLDER}|.", re.DOTALL)

OUTPUT_DIR = placeholders.written(placeholders.OUTPUT_DIR)


def placeholder(name: str) -> str:
    return placeholders.written(placeholders.PARAMETER_PREFIX + name)


def listed_values(expression: Members) -> list[Json]:
    """Empty for a numeric expression."""
    return list(expression.get("values", [expression["value"]] if "value" in expression else []))


def literal(text: str) -> str:
    """Keeps the kubelet from expanding `$$` and `$(NAME)` in text that was not written for it."""
    return re.sub(r"\$\$|\$(?=\([A-Za-z_]\w*\))", lambda match: match[0] * 2, text)


def needs_shell(script: str) -> bool:
    return bool(_SYNTAX.search(re.sub(_PLACEHOLDER, "x", script)))


def is_one_word(text: str) -> bool:
    """Whether a shell would pass the text on as it is."""
    return not re.search(r"[\s'\"]", text) and not needs_shell(f"x {text}")


def quote(word: str) -> str:
    """Quotes a word for a script, leaving its placeholders to `Script.command`."""
    return "".join(
        part if re.fullmatch(_PLACEHOLDER, part) else shlex.quote(part)
        for part in re.split(f"({_PLACEHOLDER})", word)
        if part or not word
    )


class Script:
    """A shell command from the source's field `key`, whose system may have split values at their spaces."""

    def __init__(self, section: Section, key: str, space: Members, *, splits_values: bool = True) -> None:
        self._section, self._key, self._space, self._splits_values = section, key, space, splits_values

    def command(self, script: str, shell: str) -> list[str]:
        """The script's words if it is one plain command, and otherwise a shell that runs it."""
        with_variables = self.with_variables(script)  # Its notes hold for a plain command too.
        if needs_shell(script):
            return [shell, "-c", with_variables]
        try:
            return shlex.split(script)
        except ValueError:
            raise self._section.refusal(self._key, "has a quote that is never closed") from None

    def with_variables(self, script: str) -> str:
        """Replaces each placeholder whose value the shell could misread with its environment variable."""
        parts: list[str] = []
        context = ""  # The quote or comment sign that is open.
        escaped = False
        for token in _TOKEN.findall(script):
            previous = parts[-1] if parts else " "
            parts.append(self._reference(token, context, script) if len(token) > 1 else token)
            if escaped or (token == "\\" and context in ("", '"')):
                escaped = not escaped
            elif not context and (token in ("'", '"') or (token == "#" and previous.isspace())):
                context = token
            elif token == {"#": "\n"}.get(context, context):
                context = ""
        return "".join(parts)

    def _reference(self, token: str, context: str, script: str) -> str:
        group, _, name = token[3:-2].partition(".")
        if group == "parameters" and name in self._space:
            values = listed_values(self._space[name])
            if all(SHELL_SAFE.fullmatch(format_value(value)) for value in values):
                return token
            has_space = any(isinstance(value, str) and len(value.split()) > 1 for value in values)
            if has_space and self._splits_values and not context:
                self._section.note(self._key, f"a value of {name} holds a space, and now arrives as one argument")
            variable = variable_name(name)
        elif token == OUTPUT_DIR:
            variable = placeholders.TRIAL_VARIABLES[placeholders.OUTPUT_DIR]
        else:
            return token
        if "<<" in script.partition(token)[0]:
            raise self._section.refusal(
                self._key, f"{name} is used in or after a here-document: read ${variable} instead"
            )
        return {'"': f"${{{variable}}}", "'": f"'\"${variable}\"'"}.get(context, f'"${variable}"')
