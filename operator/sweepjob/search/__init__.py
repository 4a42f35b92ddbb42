"""Search spaces, and the samplers that draw from them. Importing this loads neither numpy nor scipy."""

from sweepjob.search.samplers import Sampler, make_sampler

__all__ = ["Sampler", "make_sampler"]
