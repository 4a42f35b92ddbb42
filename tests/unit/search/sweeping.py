"""Drives a sampler without the engine."""

from pydantic import TypeAdapter

from sweepjob.api.expressions import Expression
from sweepjob.search import make_sampler
from sweepjob.search.history import History, Observation
from sweepjob.search.space import Space

_SEARCH_SPACE = TypeAdapter(dict[str, Expression])


def space_of(**expressions):
    return Space(_SEARCH_SPACE.validate_python(expressions))


def choice(*values):
    return {"type": "choice", "values": list(values)}


def uniform(low=0, high=1):
    return {"type": "uniform", "min": low, "max": high}


def complete(parameters, score):
    return Observation(parameters, "complete", score, 1, [score])


def history_of(observations):
    return History(tuple(observations), {Space.key(observation.parameters) for observation in observations})


def sweep(algorithm, space, trials, objective=lambda parameters: 0.0, seed=1):
    """The observations of up to `trials` trials run one after another. An objective of None is a failure."""
    sampler, observations, taken = make_sampler(algorithm, space, seed), [], set()
    while len(observations) < trials and (parameters := sampler.propose(History(observations, taken))) is not None:
        score = objective(parameters)
        failed = Observation(parameters, "failed", None, 0, [])
        observations.append(failed if score is None else complete(parameters, score))
        taken.add(space.key(parameters))
    return observations


def drawn(algorithm, space, trials, seed=1):
    return [observation.parameters for observation in sweep(algorithm, space, trials, seed=seed)]
