"""The lines that SweepJob adds to a trainer's log, where a part of it is missing."""


def note(text: str) -> bytes:
    return f"[sweepjob: {text}]\n".encode()


def left_out(size: int, *, is_exact: bool = True) -> bytes:
    return note(f"{'' if is_exact else 'at least '}{size:,} bytes are left out here")
