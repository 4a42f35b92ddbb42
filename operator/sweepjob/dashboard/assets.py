"""The page's script and style, put together at run time so that the project needs no JavaScript toolchain."""

import re
from functools import cache
from importlib.resources import files

_STATIC = files(__package__) / "static"
_PLOTLY = files("plotly") / "package_data" / "plotly.min.js"
_STYLES = ("theme.css", "layout.css", "parallel.css", "trials.css")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w.-]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


@cache
def script(entry: str) -> str:
    """JavaScript that defines `entry`, the exports of that module of `static/`, with plotly.js and all it imports."""
    modules: dict[str, str] = {}
    _link(entry, modules)
    plotly = _PLOTLY.read_text(encoding="utf-8")
    return "\n".join(
        [
            # Seeing `module`, plotly.js hands itself over there, whatever loader a notebook has installed.
            f"function loadPlotly() {{\nconst module = {{ exports: {{}} }};\n{plotly}\nreturn module.exports;\n}}",
            "const modules = {};",
            *modules.values(),
            f'const entry = modules["{entry}"];',
        ]
    )


@cache
def style() -> str:
    return "".join((_STATIC / name).read_text(encoding="utf-8") for name in _STYLES)


def _link(name: str, modules: dict[str, str]) -> None:
    """Adds a module after those that it imports, as a function that returns its exports."""
    if name in modules:
        return
    source = (_STATIC / name).read_text(encoding="utf-8")
    for _, imported in _IMPORT.findall(source):
        _link(imported, modules)
    exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
    modules[name] = f'modules["{name}"] = (() => {{\n"use strict";\n{body}\nreturn {{ {exports} }};\n}})();'
