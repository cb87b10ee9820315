import base64
import io
import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Pillow

from segue.conversation.calls import tool_call
from segue.conversation.dialect import Dialect, Form
from segue.conversation.fidelity import Ledger
from segue.conversation.handover.state import Change
from segue.conversation.marks import UNFINISHED, unmark
from segue.conversation.model import Context, Image, Message, Reasoning, Summary, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits, Origin, prepare
from segue.conversation.shortening import estimated_tokens
from tests.conversation.requests import BODIES
from tests.rig.pictures import png
from tests.support import PICTURE, outline, texts

ORIGIN = Origin("/work", datetime(2026, 1, 1, tzinfo=UTC), Change("Old", "New", "of a test", "segue show 42"))
DIALECT = Dialect(
    shell=Form("run", ("line",)), write=Form("put", ("path", "text")), edit=Form("swap", ("path", "old", "new"))
)
PATCH = "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n@@\n x\n-y\n+z\n@@ def f\n-p\n+q\n*** End Patch"


def prepared(messages, window=200_000):
    ledger = Ledger()
    return prepare(messages, Limits(window, DIALECT), ORIGIN, ledger).messages, ledger.fidelity()


def user(*parts):
    return Message("user", [Text(part) if isinstance(part, str) else part for part in parts])


def assistant(*parts):
    return Message("assistant", user(*parts).parts)


def turn(number, output="", reply="Done."):
    call = tool_call(f"c{number}", "Bash", {"command": "ls"})
    return [user(f"Prompt {number}"), assistant(call), user(ToolResult(call.id, output)), assistant(reply)]


def encoded(data):
    return base64.b64encode(data).decode()


words = st.text(max_size=12) | st.sampled_from(["", " \n", "\ud83d", "x" * 9000, "项" * 3000, "</segue-result>"])
ids = st.sampled_from(["a", "b", "c", "", "call|x\n1", "i" * 70, "i" * 71, "call_segue_1", "call_segue_2"])
values = st.recursive(
    st.none() | st.floats() | words, lambda inner: st.dictionaries(words, inner, max_size=2), max_leaves=3
)
images = st.builds(
    Image, st.sampled_from(["image/png", "image/jpeg", ""]), st.sampled_from([PICTURE, PICTURE[:40], "", "é"])
)
names = st.sampled_from(["Bash", "apply_patch", "", "9 lives", "é.x", "n" * 300])
parts = st.one_of(
    *(st.builds(kind, words) for kind in (Text, Text, Context, Reasoning)),
    st.builds(Summary, words, st.integers(-1, 3)),
    images,
    st.builds(tool_call, ids, names, values | st.sampled_from([PATCH, {"command": "ls"}])),
    st.builds(ToolResult, ids, words, st.booleans(), st.lists(images, max_size=2).map(tuple)),
)
histories = st.lists(
    st.builds(Message, st.sampled_from(["user", "assistant"]), st.lists(parts, max_size=5)), max_size=14
)


@given(histories, st.sampled_from([8000, 200_000]))
def test_any_history_comes_out_valid_for_every_provider(messages, window):
    result, _ = prepared(messages, window)
    for rules, body in BODIES if result else []:
        assert rules(body(result)) == []
    assert sum(len(str(content)) for _, _, content in outline(result)) < window * 3
    assert [message.at for message in result] == sorted({message.at for message in result})


@given(histories, st.sampled_from([8000, 200_000]))
def test_every_part_is_accounted_for_once(messages, window):
    _, fidelity = prepared(messages, window)
    everything = [
        inner for message in messages for part in message.parts for inner in (part, *getattr(part, "images", ()))
    ]
    counted = Counter(fidelity.kept) + Counter(fidelity.shortened) + Counter(fidelity.dropped)
    assert counted == Counter(part.__struct_config__.tag for part in everything)


@given(histories)
def test_copying_a_copy_changes_nothing(messages):
    once, _ = prepared(messages)
    twice, _ = prepared(map(unmark, once))
    assert outline(map(unmark, twice)) == outline(map(unmark, once))


def test_the_rules_do_refuse_an_unrepaired_history():
    broken = [assistant(ToolCall("a|b", "x", {})), user("Next")]
    assert all(rules(body(broken)) for rules, body in BODIES)


def test_an_open_call_is_closed_and_a_stray_result_becomes_text():
    result, _ = prepared([user("Go"), assistant(ToolCall("a", "x", {}), "After"), user(ToolResult("z", "stray"))])
    assert outline(result)[2:] == [
        ("assistant", "text", "After"),
        ("assistant", "tool_call", {}),
        ("user", "tool_result", UNFINISHED),
        ("user", "text", "<segue-result>\nstray\n</segue-result>"),
    ]


def test_a_prompt_typed_during_a_call_waits_for_the_result():
    result, _ = prepared([user("Go"), assistant(ToolCall("a", "x", {})), user("Also"), user(ToolResult("a", "out"))])
    assert [content for _, _, content in outline(result[1:])] == ["Go", {}, "out", "Also"]


def test_old_output_is_shortened_before_any_turn_is_cut():
    log = "start " + "." * 3000 + " the error"
    result, fidelity = prepared([message for number in range(10) for message in turn(number, log)], window=10_000)
    outputs = [content for _, kind, content in outline(result) if kind == "tool_result"]
    assert (len(outputs), outputs[-1], fidelity.dropped) == (10, log, {})
    assert outputs[0].startswith("start")
    assert outputs[0].endswith("the error")
    assert fidelity.shortened == {"tool_result": sum(output != log for output in outputs)}
    assert "segue show 42" in texts(result)[0]


def test_the_oldest_steps_are_cut_and_a_turn_loses_its_prompt_last():
    result, fidelity = prepared(
        [message for number in range(50) for message in turn(number, reply="r" * 900)], window=8000
    )
    cut = fidelity.dropped["text"] // 2
    assert 0 < cut < 50
    assert texts(result)[1::2] == [f"Prompt {number}" for number in range(cut, 50)]


def test_a_long_turn_is_cut_only_as_far_as_it_must_be():
    steps = [message for number in range(500) for message in turn(number, "x" * 500)[1:3]]
    result, _ = prepared([user("The task"), *steps, assistant("Done."), *turn(999)], window=20_000)
    assert "The task" in texts(result)
    assert 0.7 * 12_000 < estimated_tokens(result) <= 12_000


def test_one_endless_turn_keeps_its_prompt_and_its_end():
    steps = [message for number in range(500) for message in turn(number, f"output {number}")[1:3]]
    result, _ = prepared([user("The task"), *steps], window=8000)
    assert (texts(result)[1], outline(result)[-1][2]) == ("The task", "output 499")


def test_only_the_newest_images_are_kept():
    pictures = [Image("image/png", encoded(png(size, 1))) for size in range(1, 31)]
    result, fidelity = prepared([user(image) for image in pictures])
    assert [data for _, kind, data in outline(result) if kind == "image"] == [image.data for image in pictures[10:]]
    assert fidelity.dropped == {"image": 10}


def test_an_image_gets_its_true_type_and_a_size_that_is_accepted():
    result, fidelity = prepared([user(Image("image/jpeg", PICTURE), Image("image/png", encoded(png(9000, 90))))])
    small, large = result[1].parts
    assert small == Image("image/png", PICTURE)
    assert Pillow.open(io.BytesIO(base64.b64decode(large.data))).size == (2000, 20)
    assert fidelity.shortened == {"image": 1}


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("shell", json.dumps({"command": ["bash", "-lc", "ls"], "workdir": "/work"}), [{"line": "ls"}]),
        ("exec_command", {"cmd": "ls", "workdir": "a b", "yield_time_ms": 1}, [{"line": "cd 'a b' && ls"}]),
        ("edit", {"path": "a", "edits": [{"oldText": "x", "newText": ""}]}, [{"path": "a", "old": "x", "new": ""}]),
        (
            "apply_patch",
            PATCH,
            [
                {"path": "a", "text": "1\n"},
                {"path": "b", "old": "x\ny\n", "new": "x\nz\n"},
                {"path": "b", "old": "p\n", "new": "q\n"},
            ],
        ),
        ("apply_patch", "*** Begin Patch\n*** Delete File: a", [{"patch": "*** Begin Patch\n*** Delete File: a"}]),
    ],
)
def test_calls_take_the_target_s_form(name, arguments, expected):
    result, _ = prepared([user("Go"), assistant(tool_call("c", name, arguments))])
    assert [part.input for part in result[2].parts] == expected


def test_what_a_writer_loses_is_counted():
    ledger = Ledger()
    meant = prepare([user("Kept", Image("image/png", PICTURE)), assistant("Lost")], Limits(9000), ORIGIN, ledger)
    ledger.compare(meant.messages, [user("Kept")])
    assert (ledger.fidelity().kept, ledger.fidelity().dropped) == ({"text": 1}, {"text": 1, "image": 1})


def test_one_large_step_does_not_push_out_the_earlier_turns():
    calls = [ToolCall(f"p{number}", "x", {}) for number in range(8)]
    large = [user("Read all"), assistant(*calls), user(*(ToolResult(call.id, "x" * 52_000) for call in calls))]
    assert prepared([*turn(1), *large, *turn(2)])[1].dropped == {}
