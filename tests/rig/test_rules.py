"""Each rule fires on the fault that it names, and a sound history passes."""

import base64
import struct

import pytest

from segue.scripted.rules import SIGNATURE, anthropic, chat, gemini, responses
from segue.scripted.rules.images import image_faults
from tests.rig.pictures import png


def b64(data):
    return base64.b64encode(data).decode()


PNG = b64(png())
PNG_URL = f"data:image/png;base64,{PNG}"


def cases(table):
    return pytest.mark.parametrize(("reason", "history"), table, ids=[reason for reason, _ in table])


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


HI = {"role": "user", "content": "hi"}
TEXT = {"type": "text", "text": "hi"}


@pytest.mark.parametrize("check", [anthropic, responses, chat, gemini])
def test_every_api_refuses_surrogates_and_shapeless_bodies(check):
    surrogate, schema = check({"model": "\ud83d"})
    assert "unpaired surrogate" in surrogate
    assert "schema" in schema


@pytest.mark.parametrize(
    ("media_type", "data"),
    [
        ("image/png", png(300, 2)),
        ("image/gif", b"GIF89a" + struct.pack("<HH", 300, 2)),
        ("image/jpeg", b"\xff\xd8\xff\xe0\0\4..\xff\xff\xc0\0\x11\x08" + struct.pack(">HH", 2, 300)),
        ("image/webp", b"RIFF....WEBPVP8X" + bytes(8) + (299).to_bytes(3, "little") + bytes(3)),
        ("image/webp", b"RIFF....WEBPVP8L" + bytes(5) + struct.pack("<I", 299 << 14)),
        ("image/webp", b"RIFF....WEBPVP8 " + bytes(10) + struct.pack("<HH", 300, 2)),
    ],
    ids=["png", "gif", "jpeg", "webp-extended", "webp-lossless", "webp-lossy"],
)
def test_images_are_measured_by_their_bytes(media_type, data):
    assert list(image_faults(media_type, b64(data), 300)) == []
    assert list(image_faults(media_type, b64(data), 299)) == ["an image is over 299 px a side"]


USE = {"type": "tool_use", "id": "a", "name": "Bash", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "done"}


def image(data=PNG, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def test_anthropic_accepts_a_sound_history():
    thinking = {"type": "thinking", "thinking": "", "signature": SIGNATURE}
    history = [user(TEXT, image()), assistant(thinking, TEXT), assistant(USE), user(RESULT), HI]
    assert anthropic({"messages": history}) == []


@cases(
    [
        ("first message", [assistant(TEXT)]),
        ("no content", [user()]),
        ("over 32 MB", [user(TEXT | {"text": "x" * 2**25})]),
        ("has no tool_result", [HI, assistant(USE), HI]),
        ("names no tool_use", [user(RESULT)]),
        ("several results", [HI, assistant(USE), user(RESULT, RESULT)]),
        ("after other content", [HI, assistant(USE), user(TEXT, RESULT)]),
        ("text comes after", [HI, assistant(USE, TEXT), user(RESULT)]),
        ("server tool", [HI, assistant(USE | {"type": "server_tool_use"})]),
        ("not unique", [HI, assistant(USE), user(RESULT), assistant(USE), user(RESULT)]),
        ("whitespace", [user(TEXT | {"text": " \n"})]),
        ("signature", [HI, assistant({"type": "thinking", "thinking": "hm", "signature": ""})]),
        ("characters outside", [HI, assistant(USE | {"id": "a|b"})]),
        ("200 characters", [HI, assistant(USE | {"name": "n" * 201})]),
        ("not an object", [HI, assistant(USE | {"input": "ls"})]),
        ("must have content", [user(RESULT | {"is_error": True, "content": ""})]),
        ("only text", [user(RESULT | {"is_error": True, "content": [TEXT, image()]})]),
        ("over 100 images", [user(*[image()] * 101)]),
        ("over 5 MB", [user(image(b64(png() + bytes(2**22))))]),
        ("over 8000 px", [user(image(b64(png(8001, 1))))]),
        ("over 2000 px", [user(*[image(b64(png(2001, 1)))] * 21)]),
        ("no pixels", [user(image(b64(png(0, 0))))]),
        ("not valid base64", [user(image("?"))]),
        ("not a JPEG", [user(RESULT | {"content": [image(b64(b"<svg/>"))]})]),
        ("declared as image/gif", [user(image(media_type="image/gif"))]),
    ]
)
def test_anthropic_refuses(reason, history):
    assert reason in "\n".join(anthropic({"messages": history}))


CALL = {"type": "function_call", "call_id": "a", "name": "shell", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "done"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
REASONED = assistant({"type": "output_text", "text": "hi"}) | {"id": "msg_1_after_rs_1"}
INPUT_IMAGE = {"type": "input_image", "image_url": PNG_URL}


def test_responses_accepts_a_sound_history():
    assert responses({"input": [HI, user(INPUT_IMAGE), REASONING, REASONED, CALL, OUTPUT]}) == []


@cases(
    [
        ("16,384 items", [HI] * 16_385),
        ("has no output", [CALL]),
        ("has no call", [CALL, OUTPUT | {"type": "custom_tool_call_output"}]),
        ("not unique", [CALL, OUTPUT, CALL, OUTPUT]),
        ("64 characters", [CALL | {"call_id": "a" * 65}]),
        ("name 'a.b'", [CALL | {"name": "a.b"}]),
        ("not a string", [CALL | {"arguments": {}}]),
        ("10,485,760", [CALL, OUTPUT | {"output": "x" * 10_485_761}]),
        ("does not begin with 'fc'", [CALL | {"id": "toolu_1"}]),
        ("without its reasoning", [HI, REASONED]),
        ("verifies", [REASONING | {"encrypted_content": None}]),
        ("filled content", [REASONING | {"content": [TEXT]}]),
        ("where output_text belongs", [assistant(TEXT | {"type": "input_text"})]),
        ("where input_text belongs", [user(TEXT | {"type": "output_text"})]),
        ("20,971,520", [user(INPUT_IMAGE | {"image_url": "https://" + "x" * 20_971_520})]),
        ("neither base64 data", [user(INPUT_IMAGE | {"image_url": "shot.png"})]),
        ("declared as image/gif", [user(INPUT_IMAGE | {"image_url": PNG_URL.replace("png", "gif", 1)})]),
    ]
)
def test_responses_refuses(reason, history):
    assert reason in "\n".join(responses({"input": history}))


TOOL = {"role": "tool", "tool_call_id": "a", "content": "done"}
IMAGE_URL = {"type": "image_url", "image_url": {"url": PNG_URL}}


def calling(id="a", name="shell", arguments="{}", times=1):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call] * times}


def test_chat_accepts_a_sound_history():
    assert chat({"messages": [user(TEXT, IMAGE_URL), calling(), TOOL, assistant(TEXT)]}) == []


@cases(
    [
        ("no messages", []),
        ("not followed by a tool message", [calling(), HI, TOOL]),
        ("answers no call", [TOOL]),
        ("not unique", [calling(times=2), TOOL, TOOL]),
        ("neither content nor calls", [{"role": "assistant"}]),
        ("content array is empty", [user()]),
        ("text only", [calling(), TOOL | {"content": [IMAGE_URL]}]),
        ("tool_calls array is empty", [calling(times=0)]),
        ("40 characters", [calling(id="a" * 41)]),
        ("characters outside", [calling(name="a.b")]),
        ("not a string", [calling(arguments={})]),
        ("not a JPEG", [user(IMAGE_URL | {"image_url": {"url": "data:image/png;base64,AAAA"}})]),
    ]
)
def test_chat_refuses(reason, history):
    assert reason in "\n".join(chat({"messages": history}))


def turn(role, *parts):
    return {"role": role, "parts": list(parts)}


ASK = turn("user", {"text": "hi"})
FUNCTION = {"functionCall": {"name": "shell", "args": {}}}
ANSWER = turn("user", {"functionResponse": {"name": "shell", "response": {}}})


def test_gemini_accepts_unsigned_calls_in_earlier_turns_only():
    signed = FUNCTION | {"thoughtSignature": "skip_thought_signature_validator"}
    assert gemini({"contents": [ASK, turn("model", FUNCTION), ANSWER, ASK, turn("model", signed), ANSWER]}) == []


@cases(
    [
        ("no turns", []),
        ("2 calls is followed by 1", [ASK, turn("model", FUNCTION, FUNCTION), ANSWER]),
        ("0 calls is followed by 1", [ASK, ANSWER]),
        ("follows neither", [turn("model", FUNCTION), ANSWER]),
        ("no parts", [turn("user")]),
        ("text part is empty", [turn("user", {"text": ""})]),
        ("thoughtSignature", [ASK, turn("model", FUNCTION), ANSWER]),
        ("function name", [turn("model", {"functionCall": {"name": "1st"}})]),
        ("args is not an object", [turn("model", {"functionCall": {"name": "shell", "args": "ls"}})]),
        ("response is not an object", [turn("user", {"functionResponse": {"name": "shell", "response": "done"}})]),
        ("declared as image/webp", [turn("user", {"inlineData": {"mimeType": "image/webp", "data": PNG}})]),
    ]
)
def test_gemini_refuses(reason, history):
    assert reason in "\n".join(gemini({"contents": history}))


def test_gemini_refuses_a_declared_name_that_is_too_long():
    (reason,) = gemini({"contents": [ASK], "tools": [{"functionDeclarations": [{"name": "n" * 65}]}]})
    assert "function name" in reason
