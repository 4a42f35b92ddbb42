"""The operator: carries out the engine's decisions as Jobs, and keeps its records in the API server."""
