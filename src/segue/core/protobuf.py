"""Protocol Buffers' wire format, for messages whose schema is not published.

A message is a row of fields. Each begins with a tag, which holds the field's number and its wire type.
"""

from collections import defaultdict
from collections.abc import Iterator

# The wire types.
VARINT = 0
LENGTH_DELIMITED = 2
FIXED_SIZES = {1: 8, 5: 4}

MAX_VARINT_BYTES = 10


class Fields:
    """A decoded message. A field that is absent, or of another kind, reads as empty. Raises ValueError if cut off."""

    def __init__(self, data: bytes) -> None:
        self._values: defaultdict[int, list[int | bytes]] = defaultdict(list)
        for number, value in _decode(data):
            self._values[number].append(value)

    def __contains__(self, number: int) -> bool:
        return bool(self._values.get(number))

    def repeated(self, number: int) -> list[bytes]:
        """Return every value of a repeated field of strings, bytes or messages."""
        return [value for value in self._values[number] if isinstance(value, bytes)]

    def blob(self, number: int) -> bytes:
        """Return a field's bytes. If the field occurs more than once, the last counts."""
        values = self.repeated(number)
        return values[-1] if values else b""

    def text(self, number: int) -> str:
        """Return a string field."""
        return self.blob(number).decode(errors="replace")

    def integer(self, number: int) -> int:
        """Return a number field, unsigned."""
        for value in reversed(self._values[number]):
            if isinstance(value, int):
                return value
        return 0

    def message(self, number: int) -> "Fields":
        """Decode a field that holds a nested message."""
        return Fields(self.blob(number))


def encode(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Encode pairs of a field's number and its value. A nested message is given as its own encoding."""
    data = bytearray()
    for number, value in fields:
        if isinstance(value, int):
            data += _encode_tag(number, VARINT)
            data += _encode_varint(value % 2**64)  # a negative number is written in two's complement
        else:
            raw = value.encode() if isinstance(value, str) else value
            data += _encode_tag(number, LENGTH_DELIMITED)
            data += _encode_varint(len(raw))
            data += raw
    return bytes(data)


def _encode_tag(number: int, wire_type: int) -> bytes:
    return _encode_varint(number << 3 | wire_type)


def _encode_varint(value: int) -> bytes:
    """Encode a number seven bits a byte, lowest first. The top bit of a byte says that another follows."""
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _decode_varint(data: bytes, position: int) -> tuple[int, int]:
    """Return the number at `position`, and the position after it."""
    value = 0
    for index, byte in enumerate(data[position : position + MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a protobuf number is cut off")


def _decode(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Yield each field's number and value."""
    position = 0
    while position < len(data):
        tag, position = _decode_varint(data, position)
        number, wire_type = divmod(tag, 8)
        if not number:
            raise ValueError("a protobuf field has no number")

        if wire_type == VARINT:
            value, position = _decode_varint(data, position)
            yield number, value
            continue

        size = FIXED_SIZES.get(wire_type)
        if wire_type == LENGTH_DELIMITED:
            size, position = _decode_varint(data, position)
        if size is None or position + size > len(data):
            raise ValueError("a protobuf field is cut off or of an unknown kind")

        raw = data[position : position + size]
        position += size
        if wire_type == LENGTH_DELIMITED:
            yield number, raw
        else:
            yield number, int.from_bytes(raw, "little")
