"""The agent in each trial's pod. It starts fast and stays small, so it uses the standard library alone."""
