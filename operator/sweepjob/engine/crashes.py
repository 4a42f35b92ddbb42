"""Says why a trainer exited, from its exit code and the end of its log."""

import re
import signal

LOG_SEARCH_BYTES = 64 * 1024
"""How much of the log's end is searched. Exit handlers and launchers print a lot after the exception."""

_QUOTE_LENGTH = 300
_DECORATION = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|^(?:\[(?:rank|default)\d+\]: ?)+|^ +\| ")
_EXCEPTION = re.compile(r"(?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?::|$)|.{1,100}: error: ")
_TRACEBACK = "Traceback (most recent call last)"
_DURING_EXIT = ("Exception ignored", "Error in atexit", "Error in sys.excepthook")
_OF_A_LAUNCHER = re.compile(r"[\w.]*\b(?:ChildFailedError|CalledProcessError|ProcessExitedException)\b")
_NO_MEMORY = re.compile(
    r"out.?of.?memory|MemoryError|ResourceExhausted|RESOURCE_EXHAUSTED|_ALLOC_FAILED|bad_alloc|MemoryAllocation"
    r"|(?:can(?:no|')t|unable to|failed to) allocate|killed by signal: (?:Killed|Bus error)"
    # What cuBLAS and cuDNN say when there is no room for their own workspace.
    r"|(?:CUBLAS|CUDNN|CUSOLVER)_STATUS_(?:NOT_INITIALIZED|INTERNAL_ERROR)|unable to find an engine",
    re.IGNORECASE,
)


def ran_out_of_memory(exit_code: int | None, log_tail: str | None) -> bool:
    """SIGKILL is how the kernel deals with that."""
    return exit_code == 128 + signal.SIGKILL or bool(exit_code and _NO_MEMORY.search(log_tail or ""))


def describe_exit(exit_code: int | None, log_tail: str | None) -> str:
    message = f"The trainer exited with code {exit_code}"
    if exit_code is not None and exit_code - 128 in signal.Signals:
        message += f" ({signal.Signals(exit_code - 128).name})"
    frames = (line.rstrip("\r").rpartition("\r")[2] for line in (log_tail or "").split("\n"))
    lines = [line for frame in frames if (line := _DECORATION.sub("", frame).rstrip())]
    if not lines:
        return f"{message}."
    # A trainer that was killed raised nothing: any exception in its log is one that it got over.
    exception = None if exit_code == 128 + signal.SIGKILL else _exception(lines)
    return f"{message}: {(exception or lines[-1].strip())[:_QUOTE_LENGTH]}"


def _exception(lines: list[str]) -> str | None:
    """The last one that was raised before the exit began, and by the script rather than by its launcher."""
    raised: list[str] = []
    in_traceback = during_exit = False
    for line in lines:
        if line.startswith(_DURING_EXIT):
            during_exit = True
        elif _TRACEBACK in line:
            in_traceback = True
        elif not line[0].isspace() and (in_traceback or _EXCEPTION.match(line)):
            if not during_exit:
                raised.append(line)
            in_traceback = during_exit = False
    own = [line for line in raised if not _OF_A_LAUNCHER.match(line)]
    return (own or raised)[-1] if raised else None
