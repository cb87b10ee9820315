"""Private text at each door out of a conversation."""

import asyncio
import json
import os

import pytest
import zstandard
from mcp import Client, StdioServerParameters

import segue
from segue.conversation.private import WITHHELD, private
from segue.history.copying import Options, copy_found, writable
from segue.history.index import database
from segue.history.live_search import Browser
from segue.history.stores import find
from tests.support import ClaudeFile, answer, call, git, run, snapshot

PLANTED = "zanzibar"


def block(allowed=("claude",)):
    return private(f"{PLANTED} refunds\n" * 3, "evidence", allowed)


def conversation(workspace, allowed=("claude",)):
    """Has it in the title and in every kind of part."""
    text = block(allowed)
    return (
        ClaudeFile(workspace)
        .line({"type": "custom-title", "customTitle": text.split("\n")[3]})
        .turn("Start")
        .user(f"So far: {text}", isCompactSummary=True)
        .user(f"Count the herons\n{text}")
        .user(f"<system-reminder>{text}</system-reminder>", isMeta=True)
        .assistant({"type": "thinking", "thinking": text}, text, call("toolu_1", "note", rows=[{text: [text]}]))
        .user([answer("toolu_1", json.dumps({"data": text}))])
        .shell(f"cat <<EOF\n{text}\nEOF", f"{text}\notters")
        .assistant("Twelve.")
    )


@pytest.fixture(autouse=True)
def _codex(home):
    (home / ".codex").mkdir()


def stored(folder):
    return b"".join(snapshot(folder).values()).decode(errors="replace")


def withheld_from(copy):
    return {change.type for change in copy.fidelity.changes if change.outcome == "withheld"}


def test_only_the_raw_view_shows_it(workspace):
    source, browser = conversation(workspace), Browser()
    (item,) = browser.items("", None, None, lambda: False)
    views = [run("show", source.id).stdout, segue.read(source.id), segue.list_conversations()]
    for view in map(str, [*views, item.about, browser.excerpt(item, lambda: False)]):
        assert (PLANTED in view, WITHHELD in view) == (False, True)
    raw = segue.read(source.id, raw=True)
    kinds = {type(part).__name__ for message in raw.messages for part in message.parts if PLANTED in str(part)}
    assert kinds == {"Text", "Context", "Summary", "Reasoning", "ToolCall", "ToolResult"}


def test_it_is_neither_found_nor_stored_by_the_index(workspace):
    conversation(workspace)
    assert segue.search(PLANTED).hits == []
    (hit,) = segue.search("otters").hits
    assert PLANTED not in str(hit)
    files = snapshot(database.folder()).values()
    frames = [zstandard.FRAME_HEADER + rest for data in files for rest in data.split(zstandard.FRAME_HEADER)[1:]]
    texts = b"".join(zstandard.ZstdDecompressor().decompressobj().decompress(frame) for frame in frames)
    assert (b"otters" in texts, PLANTED.encode() in texts + b"".join(files)) == (True, False)


def test_mail_and_checkpoints_lose_it(project):
    assert WITHHELD in segue.send(block(), "codex", sender="claude").text
    assert WITHHELD in segue.checkpoint(block(), sender="claude").note
    assert PLANTED not in stored(project / ".segue")


def test_mcp_replies_and_copies_lose_it(workspace, home):
    id = conversation(workspace).id
    calls = {"list": {}, "search": {"query": "otters"}, "show": {"id": id}, "copy": {"id": id, "to": "codex"}}

    async def replies():
        async with Client(StdioServerParameters(command="segue", args=["mcp"], env=dict(os.environ))) as client:
            return [(await client.call_tool(*request)).content[0].text for request in calls.items()]

    for text in [*asyncio.run(replies()), stored(home / ".codex")]:
        assert (PLANTED in text, "REDACTED:context" in text) == (False, True)


def test_a_copy_keeps_it_for_an_allowed_product(workspace):
    copy = segue.copy(conversation(workspace, ["claude", "codex"]).id, "codex")
    assert (PLANTED in str(segue.read(copy.id, raw=True).messages), withheld_from(copy)) == (True, set())
    assert PLANTED not in str(segue.read(copy.id)) + copy.title


@pytest.mark.parametrize(
    ("allowed", "options"),
    [("claude", Options()), ("codex", Options(scrub=True)), ("codex", Options(withhold_private=True))],
)
def test_any_other_copy_loses_it_and_says_so(workspace, home, allowed, options):
    copy = copy_found(find(conversation(workspace, [allowed]).id, None), writable("codex"), options)
    assert withheld_from(copy) >= {"text", "summary", "tool_call", "tool_result"}
    assert (PLANTED in stored(home / ".codex"), "otters" in stored(home / ".codex")) == (False, True)


def test_withholding_never_reuses_a_copy_that_has_it(workspace):
    source = conversation(workspace, ["codex"])
    segue.copy(source.id, "codex")
    first, again = (copy_found(find(source.id, None), writable("codex"), Options(withhold_private=True)) for _ in "12")
    assert PLANTED not in str(segue.read(first.id, raw=True))
    assert (again.id, again.reused, again.fidelity) == (first.id, True, first.fidelity)


@pytest.mark.parametrize("scrub", [True, False])
def test_it_never_reaches_an_archive(workspace, home, scrub):
    git(home, "init", "-q", "--bare", "remote.git")
    segue.archive_init(str(home / "remote.git"))
    source = conversation(workspace, ["claude", "codex"])
    pushed = segue.archive_push(source.id, scrub=scrub, confirm=True)
    assert ("context" in pushed.secrets) == scrub  # without scrubbing, these are reported as left in
    objects = git(home / "remote.git", "cat-file", "--batch-all-objects", "--batch", errors="replace")
    assert (PLANTED in objects, "otters" in objects) == (False, True)
    segue.archive_restore(source.id, "codex")
    assert PLANTED not in stored(home / ".codex")
