"""The SweepJob and SweepTrial resources: the one source of the CRDs, of validation and of the reference."""
