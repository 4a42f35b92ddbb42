import base64
import random
from compression import zstd

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepjob.api.log import PACKED_BYTES, TEXT_BYTES, LogSpec, unpack
from sweepjob.kube.logs import commons
from sweepjob.kube.logs.excerpt import Excerpt


def noise(size):
    return random.Random(size).randbytes(size)


def packed(*texts, excerpt=None):
    excerpt = excerpt or Excerpt()
    for text in texts:
        excerpt.write(text)
    return excerpt.pack("pod", None)


def assert_accounts_for(log, whole):
    start, end = b"".join(unpack(log.start)), b"".join(unpack(log.end))
    assert start + whole[len(start) : len(start) + log.left_out] + end == whole
    assert len(log.start) + len(log.end) <= PACKED_BYTES * 4 // 3 + 4
    return start, end


@settings(max_examples=25)
@given(st.lists(st.tuples(st.binary(max_size=20), st.integers(0, 5000)), max_size=5))
def test_any_bytes_come_back(parts):
    texts = [text * times for text, times in parts]

    assert b"".join(packed(*texts).pieces()) == b"".join(texts)


def test_750_kib_are_whole_even_if_they_do_not_compress():
    assert b"".join(packed(whole := noise(750 * 1024)).pieces()) == whole


@pytest.mark.parametrize("make", [lambda: noise(3 * 2**20), lambda: b"again\n" * 10**7], ids=["noise", "repeats"])
def test_past_either_limit_a_line_says_how_much_is_left_out(make):
    log = packed(whole := make())

    start, end = assert_accounts_for(log, whole)
    assert min(len(start), len(end)) > 300_000
    assert len(start) + len(end) <= TEXT_BYTES
    assert f"\n[sweepjob: {log.left_out:,} bytes are left out here]\n".encode() in b"".join(log.pieces())


@pytest.mark.parametrize("cut", [10, 500_000, 2_000_000, 3 * 2**20 - 10])
def test_it_goes_on_from_what_was_stored(cut):
    whole, later = noise(3 * 2**20), Excerpt()
    later.restore(packed(whole[:cut]))

    assert_accounts_for(packed(whole[cut:], excerpt=later), whole)


def test_many_logs_at_once_each_get_less_memory(monkeypatch):
    monkeypatch.setattr(commons, "_MEMORY_BYTES", 2 * 2**20)
    shared, whole = commons.Commons(), noise(2**20)
    excerpts = [shared.new_excerpt() for _ in range(20)]
    for start in range(0, len(whole), 2**16):
        for excerpt in excerpts:
            excerpt.write(whole[start : start + 2**16])
        assert sum(excerpt.cost for excerpt in excerpts) < 4 * 2**20

    for excerpt in excerpts:
        assert all(assert_accounts_for(excerpt.pack("pod", None), whole))


def test_a_gap_is_shown_and_makes_the_count_a_lower_bound():
    excerpt = Excerpt()
    excerpt.write(noise(2**20))
    excerpt.preface("before")
    excerpt.write(b"half a line")
    excerpt.remark("after", is_gap=True)
    text = b"".join(excerpt.pack("pod", None).pieces())

    assert text.startswith(b"[sweepjob: before]\n")
    assert text.endswith(b"half a line\n[sweepjob: after]\n")
    assert b"[sweepjob: at least " in text


@pytest.mark.parametrize(
    "frame",
    [b"no frame", zstd.compress(noise(100))[:-5], zstd.compress(b"\0" * 2**20) * 49],
    ids=["other", "cut", "huge"],
)
def test_a_damaged_log_is_refused(frame):
    with pytest.raises(ValueError, match=r"frame|ended|48 MiB"):
        list(LogSpec(start=base64.b64encode(frame).decode()).pieces())
