"""Turns an Azure ML sweep job, a Katib Experiment or a W&B sweep into a SweepJob manifest."""

from sweepjob.convert.conversion import Conversion, convert

__all__ = ["Conversion", "convert"]
