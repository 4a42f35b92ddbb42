"""Whatever a sweep is allowed to list, Hydra's own parser reads back."""

import json
import subprocess

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from hack.paths import TOOLS
from sweepjob.api.expressions import Constant
from sweepjob.launch.overrides import format_for_hydra, override_problems
from sweepjob.search.space import Space
from tests.support.prerequisites import unavailable

PARSER = """
import json, sys
from hydra.core.override_parser.overrides_parser import OverridesParser
parser = OverridesParser.create()
for line in sys.stdin:
    try:
        [override] = parser.parse_overrides([json.loads(line)])
        answer = [override.key_or_group, override.value()]
    except Exception as error:
        answer = repr(error)
    print(json.dumps(answer), flush=True)
"""
TRICKY = [*"'\"\\ \t\n,:=[]{}()$*~+-.#@|/1aé", "true", "null", "inf", "e5", "${a}", "range(1,2)"]
TEXTS = st.lists(st.sampled_from(TRICKY), max_size=5).map("".join) | st.text(
    st.characters(min_codepoint=1, codec="utf-8")
)
NAMES = st.lists(st.sampled_from([*"ab_-./01e", "true", "null", "inf"]), min_size=1, max_size=4).map("".join)
SCALARS = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e300, 1e300) | TEXTS
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES | TEXTS, inner, max_size=3), max_leaves=8
)


@pytest.fixture(scope="module")
def parse():
    python = TOOLS / "frameworks" / "hydra" / "bin" / "python"
    if not python.exists():
        unavailable("Hydra is not installed: run `make test-frameworks`")
    with subprocess.Popen([python, "-c", PARSER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parser:

        def parse(override):
            print(json.dumps(override), file=parser.stdin, flush=True)
            return json.loads(parser.stdout.readline())

        yield parse


@settings(derandomize=True, deadline=None, max_examples=1000)
@given(st.lists(VALUES, max_size=4) | SCALARS)
@example([{"width": 8}, {"width": 4, "0": [{}], " a:b, ": 1, "2d": 2}])
@example(["", "a b", "", "\\", "\\\\", "'", "\\'"])
def test_a_value_arrives_with_its_type(parse, value):
    space = Space({"x": Constant(value=value)})
    stored = space.draw([])["x"]
    assume(not any(override_problems(space)))
    read = parse(f"x={format_for_hydra(stored)}")
    assert json.dumps(read, sort_keys=True) == json.dumps(["x", stored], sort_keys=True)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(NAMES)
def test_a_name_is_refused_only_if_hydra_cannot_read_it(parse, name):
    is_refused = any(override_problems(Space({name: Constant(value=1)})))
    assert is_refused == (parse(f"{name}=1") != [name, 1])
