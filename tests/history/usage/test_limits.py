"""The record of limits, which also knows the limits that are only in a tool's store."""

import json
from datetime import UTC, datetime, timedelta

import segue
from segue.core.paths import state_dir
from segue.history.usage.limits import Limit, current_limit, forget_limit, record_limit
from tests.support import ClaudeFile


def in_minutes(minutes):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(minutes=minutes)


def hit_limit(workspace, at, resets_at=None):
    quota = {"resetsAt": resets_at.timestamp()} if resets_at else {}
    conversation = ClaudeFile(workspace, at=at).user("Count the herons")
    return conversation.assistant("Limit.", isApiErrorMessage=True, error="rate_limit", quotaLimits=quota)


def test_a_recorded_limit_holds_for_that_tool_alone():
    reset = in_minutes(90)
    record_limit("claude-code", reset)
    assert current_limit("claude") == Limit(reset, is_guess=False)
    assert current_limit("codex") is None


def test_a_limit_without_a_future_reset_is_guessed_to_last_half_an_hour():
    for resets_at in (None, in_minutes(-5)):
        record_limit("codex", resets_at)
        limit = current_limit("codex")
        assert limit.is_guess
        assert in_minutes(29) < limit.until < in_minutes(31)


def test_the_first_release_s_record_opens_and_a_damaged_record_is_no_limit():
    reset = in_minutes(10)
    path = state_dir() / "limits/claude.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"version": 1, "until": reset.isoformat()}))
    assert current_limit("claude") == Limit(reset)
    for damaged in ("", "[]", "{}", '{"until": 7}'):
        path.write_text(damaged)
        assert current_limit("claude") is None


def test_a_limit_that_is_only_in_the_store_is_known_until_it_resets(workspace):
    hit_limit(workspace, at=in_minutes(-400), resets_at=in_minutes(-100))
    hit_limit(workspace, at=in_minutes(-40))
    assert current_limit("claude") is None

    reset = in_minutes(60)
    hit_limit(workspace, at=in_minutes(-10), resets_at=reset)
    assert current_limit("claude") == Limit(reset)


def test_a_later_finished_turn_ends_the_limit_but_a_reply_under_way_does_not(workspace):
    hit_at = in_minutes(-10)
    hit_limit(workspace, at=hit_at, resets_at=in_minutes(60))
    ClaudeFile(workspace, at=hit_at + timedelta(seconds=5)).turn("Already under way")
    assert current_limit("claude")
    ClaudeFile(workspace, at=in_minutes(-2)).turn("After buying more")
    assert current_limit("claude") is None


def reply_with_tokens(conversation):
    usage = {"input_tokens": 10, "output_tokens": 5}
    content = [{"type": "text", "text": "Done."}]
    message = {"id": f"msg_{conversation.at}", "role": "assistant", "model": "m", "content": content, "usage": usage}
    return conversation.user("Count the otters").record("assistant", message=message)


def test_a_copy_ends_a_limit_only_once_the_tool_has_replied_in_it(workspace, home):
    hit_limit(workspace, at=in_minutes(-10), resets_at=in_minutes(60))
    original = ClaudeFile(workspace).turn("Count the herons")
    copy = segue.repair(original.id)
    assert current_limit("claude")

    continued = ClaudeFile(workspace, id=copy.id, at=in_minutes(1))
    (continued.path,) = home.glob(f".claude/projects/*/{copy.id}.jsonl")
    reply_with_tokens(continued)
    assert current_limit("claude") is None


def test_opening_an_old_conversation_does_not_end_a_limit(workspace):
    finished = reply_with_tokens(ClaudeFile(workspace, at=in_minutes(-500)))
    limited_long_ago = hit_limit(workspace, at=in_minutes(-400), resets_at=in_minutes(-100))
    reset = in_minutes(60)
    hit_limit(workspace, at=in_minutes(-10), resets_at=reset)
    for conversation in (finished, limited_long_ago):
        conversation.at = in_minutes(-2)
        conversation.user("<command-name>/model</command-name>")
        assert current_limit("claude") == Limit(reset)


def test_a_forgotten_limit_stays_forgotten_and_a_later_limit_counts(workspace):
    hit_limit(workspace, at=in_minutes(-10), resets_at=in_minutes(60))
    forget_limit("claude")
    assert current_limit("claude") is None
    hit_limit(workspace, at=datetime.now(UTC), resets_at=in_minutes(60))
    assert current_limit("claude")
