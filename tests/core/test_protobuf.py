import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.core.protobuf import Fields, encode


def test_the_encoding_is_the_published_one():
    assert encode((1, 150), (2, "hi"), (57, b"")).hex(" ") == "08 96 01 12 02 68 69 ca 03 00"
    assert encode((1, -2)).hex() == "08feffffffffffffffff01"


@given(st.integers(1, 2**29 - 1), st.integers(0, 2**64 - 1), st.lists(st.binary()))
def test_what_is_encoded_decodes(number, integer, blobs):
    fields = Fields(encode((number, integer), *((number, blob) for blob in blobs)))
    assert (fields.integer(number), fields.repeated(number)) == (integer, blobs)


def test_the_last_value_wins_and_messages_nest():
    assert Fields(encode((1, encode((2, "old"), (2, "né"))))).message(1).text(2) == "né"


def test_a_field_that_is_absent_or_of_another_kind_is_empty():
    fields = Fields(encode((1, 7), (2, b"")))
    assert (fields.text(1), fields.integer(2), fields.message(3).repeated(1)) == ("", 0, [])
    assert [number in fields for number in (1, 2, 3)] == [True, True, False]


def test_fixed_sizes_are_little_endian():
    fields = Fields(bytes.fromhex("0d 01020000 11 0300000000000000"))
    assert (fields.integer(1), fields.integer(2)) == (0x201, 3)


@pytest.mark.parametrize("data", ["08", "08 80", "0a 05 61", "0d 01", "0b", "00 00", "08" + "ff" * 11])
def test_what_is_no_message_is_refused(data):
    with pytest.raises(ValueError, match="protobuf"):
        Fields(bytes.fromhex(data))


@given(st.lists(st.sampled_from([0x00, 0x01, 0x02, 0x08, 0x09, 0x0A, 0x0D, 0x80, 0xFF]), max_size=24).map(bytes))
def test_any_bytes_decode_or_are_refused(data):
    try:
        fields = Fields(data)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
        assert all(blob in data for blob in fields.repeated(1))
    assert refusal is None or "protobuf" in refusal


@given(st.lists(st.binary(max_size=200), max_size=4), st.data())
def test_a_message_cut_inside_a_field_is_refused(blobs, data):
    encoded = [encode((1, blob)) for blob in blobs]
    last = encode((1, data.draw(st.binary(max_size=200))))
    cut = data.draw(st.integers(1, len(last) - 1))
    with pytest.raises(ValueError, match="cut off"):
        Fields(b"".join(encoded) + last[:cut])
