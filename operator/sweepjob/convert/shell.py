"""Turns a shell command that holds placeholders into a container's command, in which values stay text."""

import re
import shlex

from sweepjob.api.base import Json
from sweepjob.convert.draft import Members
from sweepjob.convert.source import Section
from sweepjob.launch.commands import SHELL_SAFE, variable_name
from sweepjob.values.parameters import format_value
from sweepjob.values.placeholders import OUTPUT_DIR, PARAMETER_PREFIX, PLACEHOLDER, TRIAL_VARIABLES, written

_SYNTAX = re.compile(r"[|&;<>()$`\\*?\[{~#!\n]|^\s*(\w+=|(cd|export|source|set|exec|eval|time|\.)\s)")
_TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|.", re.DOTALL)

OUTPUT_FOLDER = written(OUTPUT_DIR)


def listed_values(expression: Members) -> list[Json]:
    """Empty for a numeric expression."""
    return list(expression.get("values", [expression["value"]] if "value" in expression else []))


def literal(text: str) -> str:
    """Keeps the kubelet from expanding `$$` and `$(NAME)` in text that was not written for it."""
    return re.sub(r"\$\$|\$(?=\([A-Za-z_]\w*\))", lambda match: match[0] * 2, text)


def needs_shell(script: str) -> bool:
    return bool(_SYNTAX.search(PLACEHOLDER.sub("x", script)))


def is_one_word(text: str) -> bool:
    """Whether a shell would pass the text on as it is."""
    return not re.search(r"[\s'\"]", text) and not needs_shell(f"x {text}")


def quote(word: str) -> str:
    """Quotes a word for a script, leaving its placeholders to `Script.command`."""
    parts = enumerate(PLACEHOLDER.split(word))
    return "".join(written(part) if index % 2 else shlex.quote(part) for index, part in parts if part or not word)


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
        for match in _TOKEN.finditer(script):
            token, previous = match[0], parts[-1] if parts else " "
            parts.append(self._reference(match, context) if match[1] else token)
            if escaped or (token == "\\" and context in ("", '"')):
                escaped = not escaped
            elif not context and (token in ("'", '"') or (token == "#" and previous.isspace())):
                context = token
            elif token == {"#": "\n"}.get(context, context):
                context = ""
        return "".join(parts)

    def _reference(self, match: re.Match[str], context: str) -> str:
        token, name = match[0], match[1].partition(".")[2]
        if match[1].startswith(PARAMETER_PREFIX) and name in self._space:
            values = listed_values(self._space[name])
            if all(SHELL_SAFE.fullmatch(format_value(value)) for value in values):
                return token
            has_space = any(isinstance(value, str) and len(value.split()) > 1 for value in values)
            if has_space and self._splits_values and not context:
                self._section.note(self._key, f"a value of {name} holds a space, and now arrives as one argument")
            variable = variable_name(name)
        elif match[1] == OUTPUT_DIR:
            variable = TRIAL_VARIABLES[OUTPUT_DIR]
        else:
            return token
        if "<<" in match.string.partition(token)[0]:
            raise self._section.refusal(
                self._key, f"{name} is used in or after a here-document: read ${variable} instead"
            )
        return {'"': f"${{{variable}}}", "'": f"'\"${variable}\"'"}.get(context, f'"${variable}"')
