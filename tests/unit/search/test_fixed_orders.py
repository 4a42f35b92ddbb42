"""Random, Sobol and grid. A change to a pinned value changes the trials of every seeded sweep."""

import pytest

from sweepjob.search import make_sampler
from sweepjob.search.history import History
from tests.unit.search.sweeping import choice, drawn, space_of, uniform


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        ("random", [(0.086185, 2.24052, 16), (0.00130969, 2.07779, 64), (0.00307397, -0.474194, 64)]),
        ("sobol", [(0.0043563, 0.252063, 64), (0.000438443, -0.109778, 64), (0.000523349, 0.415624, 16)]),
    ],
)
def test_a_seed_gives_the_same_trials_everywhere(algorithm, expected):
    space = space_of(
        size=choice(16, 32, 64),
        noise={"type": "normal", "mu": 0, "sigma": 1},
        lr={"type": "loguniform", "min": 1e-5, "max": 0.1},
    )
    assert [tuple(parameters.values()) for parameters in drawn(algorithm, space, 300)[::149]] == expected


def test_a_seed_uses_up_a_skewed_space_in_the_same_order_everywhere():
    space = space_of(x={"type": "qnormal", "mu": 0, "sigma": 1, "q": 2})
    assert [parameters["x"] for parameters in drawn("random", space, 99)] == [2, 0, -2, -6, 6, -4, 4]


def test_a_grid_changes_the_last_name_fastest():
    sets = drawn("grid", space_of(b=choice(32, 16), a=choice(1, 2, 3)), 99)
    assert [tuple(parameters.values()) for parameters in sets] == [(1, 32), (1, 16), (2, 32), (2, 16), (3, 32), (3, 16)]


def test_a_huge_grid_starts_at_once():
    space = space_of(**{f"x{number}": {"type": "randint", "upper": 1000} for number in range(100)})
    assert space.size == 1000**100
    assert sum(drawn("grid", space, 3)[-1].values()) == 2


@pytest.mark.parametrize("seed", range(3))
def test_sobol_puts_one_trial_in_each_cell(seed):
    sets = drawn("sobol", space_of(x=uniform(0, 8), y=uniform(0, 8)), 64, seed)
    assert len({(int(parameters["x"]), int(parameters["y"])) for parameters in sets}) == 64


@pytest.mark.parametrize("algorithm", ["random", "sobol", "grid"])
def test_a_proposal_looks_at_no_more_of_the_history_as_it_grows(algorithm):
    class Counted(set):
        looks = 0

        def __contains__(self, key):
            self.looks += 1
            return super().__contains__(key)

    space, taken = space_of(x={"type": "randint", "upper": 2000}), Counted()
    sampler = make_sampler(algorithm, space, 1)
    while parameters := sampler.propose(History((), taken)):
        taken.add(space.key(parameters))
    assert len(taken) == 2000
    assert taken.looks <= 2 * 2000
