import json
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from segue.core import jsonl
from segue.core.errors import SegueError

ONE, TWO = b'{"type":"a","text":"one"}', b'{"type":"b","text":"two"}'


def read(tmp_path, data):
    (path := tmp_path / "file.jsonl").write_bytes(data)
    skipped = Counter()
    forward = [record for _, record in jsonl.records(str(path), jsonl.OBJECTS, skipped)]
    assert list(jsonl.head(str(path), jsonl.OBJECTS)) == forward == list(jsonl.tail(str(path), jsonl.OBJECTS))[::-1]
    return [record["text"] for record in forward], skipped


@pytest.mark.parametrize(
    ("data", "skipped"),
    [
        (ONE + b"\n" + TWO, {}),
        (b"\xef\xbb\xbf" + ONE + b"\r\n\r\n" + TWO + b"\r\n", {}),
        (ONE + TWO + b"\n", {}),
        (ONE + b"\n" + b"\0" * 64 + TWO + b"\n", {jsonl.DAMAGED: 1}),
        (ONE + b'\n{"type":"x","inner":{"type":"y","text":"cut' + TWO + b"\n", {jsonl.DAMAGED: 1}),
        (ONE + b'\n[1]\n"text"\nnot json\n' + TWO + b"\n", {jsonl.DAMAGED: 3}),
        (ONE + b"\n" + TWO + b'\n{"type":"c","text":"\xe6\xbd', {jsonl.TORN: 1}),
    ],
)
def test_whole_records_survive_damage(tmp_path, data, skipped):
    assert read(tmp_path, data) == (["one", "two"], skipped)


def test_a_line_torn_just_after_a_nested_object_yields_no_record(tmp_path):
    assert read(tmp_path, b'{"type":"x","content":[{"type":"text","text":"inner"}') == ([], {jsonl.TORN: 1})


def test_odd_characters(tmp_path):
    data = '{"text":"a\u2028b\x85c"}\n{"text":"half \\ud83d, whole \\ud83d\\ude00"}\n'.encode() + b'{"text":"\xff"}\n'
    assert read(tmp_path, data) == (["a\u2028b\x85c", "half \ufffd, whole 😀", "\ufffd"], {})


def test_long_lines_are_read_from_either_end(tmp_path):
    lines = [str(number) * size for number, size in enumerate([10, 20_000, 5, 400_000, 16_370, 3])]
    assert read(tmp_path, "".join(json.dumps({"text": line}) + "\n" for line in lines).encode())[0] == lines


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    assert jsonl.MAX_LINE >= 128 << 20
    monkeypatch.setattr(jsonl, "MAX_LINE", 20)
    with pytest.raises(SegueError, match="over the limit"):
        read(tmp_path, ONE)


def test_a_marker_is_found_across_blocks(tmp_path):
    (path := tmp_path / "file").write_bytes(b"x" * (jsonl.BLOCK - 3) + b"marker")
    assert jsonl.contains(str(path), b"marker")
    assert not jsonl.contains(str(path), b"marker", jsonl.BLOCK)


records = st.fixed_dictionaries({"type": st.just("a"), "text": st.text(max_size=20)})
SHARES_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@SHARES_FIXTURES
@given(rows=st.lists(records, max_size=6), data=st.data())
def test_a_file_cut_anywhere_gives_exactly_its_whole_records(tmp_path, rows, data):
    lines = list(jsonl.encode_lines(rows))
    content = b"".join(lines)
    cut = data.draw(st.integers(0, len(content)))
    line_ends = accumulate(map(len, lines))
    whole = [row["text"] for row, end in zip(rows, line_ends, strict=True) if end - 1 <= cut]
    texts, skipped = read(tmp_path, content[:cut])
    assert texts == whole
    assert jsonl.DAMAGED not in skipped


DAMAGE = [b"{", b"}", b"[", b'"', b"\\", b":", b",", b"\0", b"\r", b"\n", b"\xff", b"\\ud800", b"1e999", b"NaN", ONE]


@SHARES_FIXTURES
@given(damage=st.lists(st.sampled_from(DAMAGE) | st.binary(max_size=3), max_size=12).map(b"".join))
def test_a_damaged_line_takes_no_other_line_with_it(tmp_path, damage):
    path = tmp_path / "file.jsonl"
    path.write_bytes(b"\n".join([ONE, damage, TWO, b""]))
    found = [record for _, record in jsonl.records(str(path), jsonl.OBJECTS, Counter())]
    assert (found[0]["text"], found[-1]["text"]) == ("one", "two")
    assert list(jsonl.tail(str(path), jsonl.OBJECTS)) == found[::-1]
