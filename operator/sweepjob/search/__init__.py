"""Search spaces, and the samplers that draw from them. Importing this loads neither numpy nor scipy."""

from sweepjob.api.flattening import flatten
from sweepjob.search.samplers import Sampler, make_sampler

__all__ = ["Sampler", "flatten", "make_sampler"]
