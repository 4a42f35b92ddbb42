"""The formats in which metrics are reported. The sidecar imports this package, so it stays light."""
