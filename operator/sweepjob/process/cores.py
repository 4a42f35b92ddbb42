"""Shares cores among trials that run side by side."""


def thread_defaults(cores: int, trials: int) -> dict[str, str]:
    """Numerical libraries start a thread for every core, which makes trials side by side many times slower."""
    return {"OMP_NUM_THREADS": str(max(1, cores // trials))} if trials > 1 else {}
