"""Tells which process of a distributed run printed a line."""

import re

# torchrun and mpirun mark each process's output, and two can land on one line.
_MARK = re.compile(r"\[(?:default|rank|\d{1,3},)(\d{1,5})\](?:<std(?:out|err)>)?:")
_FIRST_MARK = re.compile(_MARK.pattern.encode())
_OWN_WORDS = re.compile(
    r"""(?:(?<![\w/.-])(?<!mean )(?<!median )(?<!lora )"""
    r"""(?:(?:global|world|node|local)[ _])?rank['"]?|process_index['"]?|(?<=\[)(?:gpu|process|proc))"""
    r" ?[:=#]? ?(\d{1,5})(?!\w|[.-]\d)",
    re.IGNORECASE,
)


def leading_mark(line: bytes) -> bytes:
    mark = _FIRST_MARK.match(line)
    return mark[0] if mark else b""


def rank_zero(text: str, *, with_marks: bool = False) -> str:
    """The text without what a launcher marks as another rank's."""
    if "]" not in text or not (marks := list(_MARK.finditer(text))):
        return text
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    parts = [
        text[mark.start() if with_marks else mark.end() : end]
        for mark, end in zip(marks, ends, strict=True)
        if int(mark[1]) == 0
    ]
    return text[: marks[0].start()] + " ".join(parts)


def rank_in(text: str) -> int | None:
    """What the script itself says, as in `[Rank 1]` or `rank=1`."""
    lowered = text.lower()
    if "rank" not in lowered and "[gpu" not in lowered and "proc" not in lowered:
        return None
    words = _OWN_WORDS.search(text)
    return int(words[1]) if words else None
