import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.values.parameters import flatten
from tests.unit.search.sweeping import choice, drawn, space_of, uniform

SPACE = space_of(
    depth=choice(None, 3),
    dropout={"type": "steps", "min": 0, "max": 1, "step": 0.1},
    epochs={"type": "constant", "value": 10},
    optimizer=choice({"name": "sgd", "lr": uniform()}, {"name": "adam", "lr": uniform(0, 0.1)}),
)
GOOD = {"dropout": 1, "optimizer": {"name": "sgd", "lr": 1}}

numbers = st.integers(-50, 50) | st.integers(-500, 500).map(lambda number: number / 10)
widths = st.integers(10, 500).map(lambda number: number / 10)
steps = st.sampled_from([0.1, 0.25, 1, 1.0])
scalars = numbers | st.sampled_from([None, True, False, "", "a"])
literals = scalars | st.lists(scalars | st.dictionaries(st.just("k"), scalars), max_size=2)


def bounded(kind, low="min", high="max", **more):
    def build(start, width, **rest):
        return {"type": kind, low: start, high: start + width, **rest}

    return st.builds(build, numbers, widths, **more)


expressions = st.recursive(
    bounded("uniform")
    | bounded("steps", step=steps)
    | bounded("quniform", q=steps)
    | bounded("loguniform", "logMin", "logMax")
    | st.fixed_dictionaries({"type": st.sampled_from(["normal", "lognormal"]), "mu": numbers, "sigma": widths})
    | st.fixed_dictionaries(
        {"type": st.sampled_from(["qnormal", "qlognormal"]), "mu": numbers, "sigma": widths, "q": steps}
    )
    | st.fixed_dictionaries({"type": st.just("constant"), "value": literals}),
    lambda inner: st.lists(
        literals | st.dictionaries(st.sampled_from("abc"), inner | literals), min_size=1, max_size=3
    ).map(lambda values: choice(*values)),
    max_leaves=5,
)


def through_the_cluster(value):
    """What storage does to JSON: whole numbers lose their point, null members go, and keys change order."""
    if isinstance(value, dict):
        return {name: through_the_cluster(value[name]) for name in reversed(value) if value[name] is not None}
    if isinstance(value, list):
        return [through_the_cluster(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


@given(st.dictionaries(st.sampled_from("xyz"), expressions, min_size=1))
def test_storage_changes_neither_a_space_nor_its_sets(search_space):
    space = space_of(**search_space)
    sets = drawn("random", space, 6)
    assert json.dumps(sets) == json.dumps(drawn("random", space_of(**through_the_cluster(search_space)), 6))
    for parameters in sets:
        stored = through_the_cluster(parameters)
        assert space.key(stored) == space.key(space.normalize(stored)) == space.key(parameters)
        assert flatten(parameters).keys() <= space.leaves.keys()


def test_a_written_set_gets_the_types_of_a_drawn_one_and_its_constants():
    expected = '{"depth": null, "dropout": 1.0, "epochs": 10, "optimizer": {"lr": 1.0, "name": "sgd"}}'
    assert json.dumps(SPACE.normalize(GOOD)) == expected
    assert SPACE.normalize(GOOD | {"dropout": 0.1 + 0.2})["dropout"] == 0.3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dropout": 0.33}, "dropout: 0.33 is not one of its values; the nearest is 0.3"),
        ({"dropout": 2}, "dropout: 2 is not one of its values; the nearest is 1.0"),
        ({"dropout": True}, "dropout: True is not a finite number"),
        ({"depth": "3"}, 'depth: "3" is not among its choices'),
        ({"epochs": 5}, "epochs: 5 is not its value, 10"),
        ({"width": 5}, "width: the search space has no such parameter"),
        ({"optimizer": {"name": "adam", "lr": 0.5}}, "optimizer.lr: 0.5 is not between 0 and 0.1"),
        ({"optimizer": {"name": "sgd"}}, "optimizer.lr: it needs a value"),
        ({"optimizer": "sgd"}, 'optimizer: "sgd" is not among its choices'),
    ],
)
def test_a_set_outside_the_space_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=f"^{message}$"):
        SPACE.normalize(GOOD | change)


def test_locating_a_set_leads_back_to_it():
    for parameters in drawn("random", SPACE, 50):
        positions = SPACE.locate(parameters)
        assert SPACE.draw([positions.get(axis) for axis in range(SPACE.axes)]) == parameters
