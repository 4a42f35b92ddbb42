import io
import tarfile
from pathlib import Path

import pytest

from sweepjob import SweepError
from sweepjob.client.unpacking import unpack


def archive(*entries):
    """Each entry is a name and either a file's content, or a type and a link's target."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, *rest in entries:
            member, content = tarfile.TarInfo(name), rest[0] if len(rest) == 1 else b""
            member.size, member.mode = len(content), 0o4755
            if len(rest) == 2:
                member.type, member.linkname = rest
            tar.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def everything():
    return sorted(str(path) for path in Path().rglob("*"))


def test_files_and_links_within_the_folder_arrive():
    entries = [
        ("./last", tarfile.SYMTYPE, "epochs/5"),
        ("./epochs/5", b"weights"),
        ("./copy", tarfile.LNKTYPE, "./epochs/5"),
    ]

    unpack(io.BytesIO(archive(*entries)), Path("out"))

    assert Path("out/last").read_bytes() == Path("out/copy").read_bytes() == b"weights"
    assert Path("out/epochs/5").stat().st_mode & 0o7000 == 0


@pytest.mark.parametrize(
    "entry",
    [("../../escaped", b"x"), ("up", tarfile.SYMTYPE, "../.."), ("root", tarfile.SYMTYPE, "/"),
     ("hard", tarfile.LNKTYPE, "../../other"), ("hard", tarfile.LNKTYPE, "missing"), ("pipe", tarfile.FIFOTYPE, "")],
)  # fmt: skip
def test_what_reaches_outside_is_left_out(entry, caplog):
    unpack(io.BytesIO(archive(entry, ("model", b"weights"))), Path("out"))

    assert everything() == ["out", "out/model"]
    assert "left out" in caplog.text


def test_nothing_is_written_through_a_link():
    unpack(io.BytesIO(archive(("up", tarfile.SYMTYPE, "../.."), ("up/escaped", b"x"))), Path("out"))

    assert everything() == ["out", "out/up", "out/up/escaped"]


def test_a_hard_link_cannot_lift_a_symbolic_one_out_of_the_folder():
    entries = [("model", b"weights"), ("a/b/up", tarfile.SYMTYPE, "../../model"), ("lifted", tarfile.LNKTYPE, "a/b/up")]

    unpack(io.BytesIO(archive(*entries)), Path("out"))

    assert Path("out/lifted").resolve().is_relative_to(Path("out").resolve())


def test_a_stream_that_breaks_off_leaves_no_half_of_a_model():
    with pytest.raises(SweepError, match="did not arrive whole"):
        unpack(io.BytesIO(archive(("config", b"{}"), ("model", bytes(50_000)))[:20_000]), Path("out"))

    assert everything() == ["out"]
