"""The `tensorboard` source: scalars in event files."""
