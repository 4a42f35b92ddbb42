import argparse
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepjob.errors import ManifestError
from sweepjob.launch.flags import flag_words
from sweepjob.manifest.admission import check_new_sweep
from tests.support.engine import sweep_job
from tests.unit.launch.test_what_a_trial_receives import render, trial_settings


def choice(*values, **style):
    return {"type": "choice", "values": list(values)} | style


def constant(value, **style):
    return {"type": "constant", "value": value} | style


def admit(space, *, on_cluster=False, command=("train",), arguments="auto"):
    trial = trial_settings(arguments, command=list(command), image="train")
    check_new_sweep(sweep_job(searchSpace=space, trial=trial).spec, on_cluster=on_cluster)


def refusal(space, **options):
    with pytest.raises(ManifestError) as refused:
        admit(space, **options)
    return str(refused.value)


def flags(expression, value):
    admit({"x": expression})
    return render({"x": expression}, {"x": value}, command=["train"])[0][1:]


@pytest.mark.parametrize(
    ("style", "values", "words"),
    [
        ("value", [True, False, None, [1, "a"]], ["--x=true", "--x=false", "--x=null", '--x=[1, "a"]']),
        ("switch", [True, False, None, 1, 0, "auto", [1]], ["--x", "", "", "--x=1", "--x=0", "--x=auto", "--x=[1]"]),
        ("negatable", [True, False, None], ["--x", "--no-x", ""]),
        ("spread", [[8, 4], [], None, 3, [-1e-5, 1e-5]], ["--x 8 4", "--x", "", "--x=3", "--x -0.00001 1e-05"]),
    ],
)
def test_each_style_writes_each_value(style, values, words):
    assert [" ".join(flags(choice(*values, style=style), value)) for value in values] == words


def test_a_spread_member_stays_one_word():
    value = ["a b", "$(HOME)", [1, 2]]
    assert flags(constant(value, style="spread"), value) == ["--x", "a b", "$$(HOME)", "[1, 2]"]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(-1e15, 1e15)), st.booleans(), st.none() | st.booleans())
def test_argparse_reads_back_what_was_chosen(numbers, switch, negatable):
    parser = argparse.ArgumentParser()
    parser.add_argument("--spread", type=float, nargs="*")
    parser.add_argument("--switch", action="store_true")
    parser.add_argument("--negatable", action=argparse.BooleanOptionalAction)
    chosen = {"spread": numbers, "switch": switch, "negatable": negatable}
    words = [word for style, value in chosen.items() for word in flag_words(style, value, style)]
    assert vars(parser.parse_args(words)) == chosen


def test_a_style_reaches_into_maps_until_a_member_names_its_own():
    sgd = {"name": "sgd", "nesterov": True, "more": {"fused": choice(True, False)}}
    adam = {"name": "adam", "nesterov": constant(False, style="negatable"), "betas": constant([1, 2], style="spread")}
    optimizer = choice(sgd, adam, style="switch")
    assert flags(optimizer, sgd | {"more": {"fused": False}}) == ["--x.name=sgd", "--x.nesterov"]
    chosen = {"name": "adam", "nesterov": False, "betas": [1, 2]}
    assert flags(optimizer, chosen) == ["--x.betas", "1", "2", "--x.name=adam", "--no-x.nesterov"]


def test_a_null_that_storage_dropped_keeps_its_style():
    assert flags(choice({"a": 1, "depth": choice(None, 4, style="switch")}), {"a": 1}) == ["--x.a=1"]


def test_the_environment_holds_the_value_whatever_the_style():
    words, variables = render({"x": constant(False, style="switch")}, command=["train"])
    assert (words, variables["SWEEP_PARAM_X"]) == (["train"], "false")
    assert json.loads(variables["SWEEP_PARAMETERS"]) == {"x": False}


def test_the_refusal_shows_what_each_style_would_pass():
    assert refusal({"augment": choice(True, False)}).splitlines() == [
        "spec.searchSpace.augment.style: is missing. augment can be a boolean, which scripts read in different ways. "
        "Add the style that yours expects:",
        "  style: switch     true gives --augment; false gives nothing",
        "  style: negatable  true gives --augment; false gives --no-augment",
        "  style: value      true gives --augment=true; false gives --augment=false",
    ]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (choice(None, 4), "style: switch     null gives nothing"),
        ({"type": "constant"}, "x.style: is missing. x can be null"),
        (choice([8, 8]), "style: spread     [8, 8] gives --x 8 8"),
        (choice({"a": 1}, {"b": {"c": True}}), "x.style: is missing. x.b.c can be a boolean"),
        (choice({"a": 1}, {"b": choice(1, None)}), "x.values[1].b.style: is missing. x.b can be null"),
        (choice(True, False, style="spread"), "spread does not say how to pass x, which can be a boolean"),
        (choice({"on": True, "betas": [1]}, style="switch"), "x.betas, which can be a list. Give that member its own"),
        (choice(["a", "--help"], style="spread"), "would pass '--help' as a flag of its own"),
    ],
)
def test_a_value_whose_spelling_would_be_a_guess_is_refused(expression, words):
    assert words in refusal({"x": expression})


@pytest.mark.parametrize(
    "options",
    [{"arguments": "none"}, {"arguments": "hydra"}, {"command": ["train", "--x=${{parameters.x}}"]}],
    ids=str,
)
def test_no_style_is_needed_where_no_flag_is_appended(options):
    admit({"x": choice(True, None, [1])}, **options)


def test_a_style_that_a_placeholder_would_pass_over_is_refused():
    message = refusal({"x": choice(True, False, style="switch")}, command=["train", "--x=${{ parameters.x }}"])
    assert "switch shapes only appended flags" in message


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"2nd": choice(1)}, "the name '2nd'"),
        ({"a/b": choice({"c": 1})}, "the name 'a/b.c'"),
        ({"x": choice([{"a": [{"it's": 1}]}])}, 'the key "it\'s"'),
        ({"x": choice([{"null": 1}])}, "the key 'null'"),
    ],
)
def test_what_hydras_grammar_cannot_say_is_refused(space, words):
    assert f"Hydra cannot read {words}" in refusal(space, arguments="hydra")


def test_hydra_gets_maps_with_bare_keys():
    space = {"layers": constant([{"width": 8, "act": "a,b"}, {}])}
    assert render(space, command=["train"], arguments="hydra")[0][1] == "layers=[{act: 'a,b', width: 8}, {}]"


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"false": choice(1)}, "searchSpace.false: the name false is what kubectl makes of a bare n, no or off"),
        ({"x": choice({"true": 1})}, "searchSpace.x.true: the name true is what kubectl makes of a bare y, yes or on"),
        ({"x": choice([{"false": 1}], style="value")}, "searchSpace.x: the name false is what kubectl makes"),
        ({"1000": choice(1)}, "such as 1e3 to 1000"),
        ({"0.001": choice(1)}, "reads as a number"),
    ],
)
def test_a_cluster_refuses_names_that_kubectl_may_have_rewritten(space, words):
    admit(space)
    assert words in refusal(space, on_cluster=True)


def test_a_cluster_takes_names_that_were_quoted_and_numbered_members():
    admit({"n": choice({"0": 1, "off": 2}), "1e3": choice(1)}, on_cluster=True)
