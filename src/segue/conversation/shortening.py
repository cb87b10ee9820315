"""Measure the parts of a message in bytes, and shorten those that are too long."""

import math
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from segue.conversation.marks import LEFT_OUT
from segue.conversation.model import Context, Image, Message, Part, Text, ToolCall, ToolResult

BYTES_PER_TOKEN = 3  # low, as for dense code, so that the estimate errs towards fitting
IMAGE_SIZE = 1600 * BYTES_PER_TOKEN
MIN_SAVING = 80  # cutting fewer bytes is not worth the line that says so
ARGUMENT_ALLOWANCE = 4  # an argument, such as a file's content, may be this many times as long as output
ARGUMENTS_PER_CALL = 4  # a call may be as long as this many arguments of full length
BRACKETS_SIZE = 2
PUNCTUATION_SIZE = 4  # the quotes and separators around a JSON value


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a text, to leave about `limit` bytes.

    Two thirds of what is kept comes from the end, where a log has its error.
    """
    size = text_size(text)
    if size <= limit + MIN_SAVING:
        return text
    characters = len(text) * limit // size
    start = text[: characters // 3]
    end = text[len(text) - characters * 2 // 3 :]
    left_out = len(text) - len(start) - len(end)
    for earlier_cut in LEFT_OUT.finditer(text, len(start), len(text) - len(end)):
        left_out += int(earlier_cut["count"].replace(",", ""))
    return f"{start}\n[... {left_out:,} characters left out ...]\n{end}"


def shorten_part(part: Part, output_limit: int, text_limit: int) -> Part:
    """Shorten speech to `text_limit` bytes, and what tools printed or were given according to `output_limit`."""
    if isinstance(part, ToolResult):
        return replace(part, output=shorten(part.output, output_limit))
    if isinstance(part, Text):
        return replace(part, text=shorten(part.text, text_limit))
    if isinstance(part, Context):
        return replace(part, text=shorten(part.text, output_limit))
    if isinstance(part, ToolCall):
        return _shorten_call(part, output_limit * ARGUMENT_ALLOWANCE)
    return part


def part_size(part: Part) -> int:
    """Estimate how many bytes of a model's window a part takes."""
    if isinstance(part, ToolResult):
        return text_size(part.output) + IMAGE_SIZE * len(part.images)
    if isinstance(part, ToolCall):
        return _json_size(part.input)
    if isinstance(part, Image):
        return IMAGE_SIZE
    return text_size(part.text)


def estimated_tokens(messages: Iterable[Message]) -> int:
    """Estimate the tokens that a model is sent for these messages. The estimate errs on the high side."""
    size = sum(part_size(part) for message in messages for part in message.parts)
    return math.ceil(size / BYTES_PER_TOKEN)


def text_size(text: str) -> int:
    """Return a text's length in UTF-8."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _shorten_call(call: ToolCall, limit: int) -> ToolCall:
    """Shorten each text argument to `limit` bytes. If that is not enough, the arguments become one shortened text."""
    if part_size(call) <= limit:
        return call
    arguments = {}
    for key, value in call.input.items():
        arguments[key] = shorten(value, limit) if isinstance(value, str) else value
    if _json_size(arguments) > limit * ARGUMENTS_PER_CALL:
        arguments = {"input": shorten(str(call.input), limit)}
    return replace(call, input=arguments)


def _json_size(value: Any) -> int:
    """Estimate a value's length as JSON, without encoding it."""
    if isinstance(value, dict):
        return BRACKETS_SIZE + sum(text_size(key) + _json_size(item) for key, item in value.items())
    if isinstance(value, list):
        return BRACKETS_SIZE + sum(map(_json_size, value))
    return PUNCTUATION_SIZE + text_size(str(value))
