"""Tools for developing SweepJob. None of this is installed with the package."""
