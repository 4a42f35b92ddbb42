"""The `tensorboard` source: scalars in event files."""

from sweepjob.metrics.sources.tensorboard.folder import EventFolder

SOURCE = EventFolder
