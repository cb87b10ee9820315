"""Tokens and cost: counted once, priced as the library prices them, and read only when they change."""

import csv
import json
import sqlite3
import subprocess
import sys
import time
from datetime import UTC, datetime

import genai_prices
import pytest

import segue
from segue.history.index import database
from segue.history.usage import cache, query
from segue.history.usage.prices import PriceList
from segue.tools.meter import Request
from tests.rig.windows import not_on_windows
from tests.support import ClaudeFile, recorded, run, run_json

SONNET = "claude-sonnet-4-5"  # $3 for a million tokens of input, and $15 for output


def reply(conversation, id, model=SONNET, output=1000, **usage):
    counts = {"input_tokens": 10_000, "output_tokens": output, **usage}
    message = {"id": id, "role": "assistant", "model": model, "content": "Done.", "usage": counts}
    return conversation.record("assistant", message=message)


def asked(workspace, **options):
    return ClaudeFile(workspace, **options).user("Count the herons")


@pytest.mark.parametrize(
    ("tool", "scenario", "requests"),
    [("claude", "rewind", 3), ("claude", "fork", 2), ("codex", "fork", 2), ("opencode", "fork", 2), ("pi", "fork", 2)],
)
def test_recorded_forks_add_nothing_and_rewound_turns_count(home, tool, scenario, requests):
    recorded(tool, scenario, home)
    totals = segue.usage().totals
    assert (totals.requests, totals.input_tokens, totals.output_tokens) == (requests, 100 * requests, 20 * requests)


@pytest.mark.parametrize("tool", ["gemini", "copilot", "qwen", "codebuddy"])
def test_a_meter_agrees_with_its_tool_s_reader(home, tool):
    recorded(tool, "tools", home)
    (conversation,) = segue.list_conversations().conversations
    assert segue.usage().totals.output_tokens == segue.read(conversation.id).usage.output_tokens


@pytest.mark.parametrize("model", [SONNET, "claude-opus-4-6", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat"])
def test_prices_are_the_library_s_at_every_size_and_time(model):
    price_list = PriceList([])
    for month, hour in [(1, 3), (1, 20), (9, 3), (9, 20)]:
        for size in (1000, 199_100, 199_101, 400_000):
            at = datetime(2026, month, 5, hour, tzinfo=UTC)
            request = Request("key", at, model, size, 500, 600, 300, 100)
            cache = {"cache_read_tokens": 600, "cache_write_tokens": 300, "cache_write_1h_tokens": 100}
            usage = genai_prices.Usage(input_tokens=size + 900, output_tokens=500, **cache)
            expected = genai_prices.calc_price(usage, model, genai_request_timestamp=at).total_price
            assert price_list.cost(request, at.timestamp()) == pytest.approx(float(expected))


def test_appends_rewrites_and_deletions_are_followed(workspace):
    first = reply(asked(workspace), "a", output=5)
    assert segue.usage().totals.output_tokens == 5
    reply(reply(first, "a"), "b")  # the first reply grew, and a second followed
    second = reply(asked(workspace), "b")
    assert segue.usage().totals.cost == pytest.approx(0.09)
    first.path.unlink()
    assert segue.usage().totals.requests == 1
    second.path.write_bytes(b"")
    reply(reply(second.user("Again"), "c", output=7), "d", output=7)
    assert segue.usage().totals.output_tokens == 14


def test_a_later_call_does_not_import_the_prices_even_after_an_append(workspace):
    conversation = reply(asked(workspace), "a")
    segue.usage()
    reply(conversation, "b")
    program = "import segue, sys; print(segue.usage().totals.cost, 'genai_prices' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0.09 False\n"


def test_a_read_only_or_damaged_cache_gives_the_same_figures(workspace, monkeypatch):
    conversation = reply(asked(workspace), "a")
    segue.usage()
    reply(conversation, "b")
    path = database.folder() / "usage.db"
    before = path.read_bytes()
    connect = sqlite3.connect
    with monkeypatch.context() as patch:
        read_only = {path: f"file:{path}?mode=ro"}
        patch.setattr(sqlite3, "connect", lambda name, **rest: connect(read_only.get(name, name), uri=True, **rest))
        assert segue.usage().totals.requests == 2
    assert path.read_bytes() == before
    path.write_bytes(b"not a database" * 500)
    assert segue.usage().totals.requests == 2


def test_days_are_local_and_until_includes_its_day(workspace, monkeypatch):
    reply(asked(workspace, at=datetime(2026, 5, 1, 18, 0, tzinfo=UTC)), "a")
    reply(asked(workspace, at=datetime(2026, 5, 1, 18, 20, tzinfo=UTC)), "b")
    monkeypatch.setenv("TZ", "NPT-5:45")
    assert [row["key"] for row in run_json("usage")["rows"]] == ["2026-05-01", "2026-05-02"]
    assert [row["key"] for row in run_json("usage", "--until", "2026-05-01")["rows"]] == ["2026-05-01"]


def test_an_unpriced_model_is_listed_and_stays_text_in_csv(workspace):
    reply(reply(asked(workspace), "a"), "b", model="=1+1")
    assert segue.usage().totals.unpriced_models == ["=1+1"]
    rows = csv.DictReader(run("usage", "--by", "model", "--csv").stdout.splitlines())
    assert [(row["model"], row["cost"]) for row in rows] == [(SONNET, "0.045000"), ("'=1+1", "")]


def test_a_copy_adds_nothing_and_its_own_turns_join_the_thread(workspace, home):
    (home / ".codex").mkdir()
    original = reply(asked(workspace), "a")
    copy = segue.copy(segue.copy(original.id, "codex").id, "claude")
    assert segue.usage().totals.requests == 1
    reply(ClaudeFile(workspace, id=copy.id, root=home / "elsewhere"), "b")
    with next((home / ".claude").rglob(f"{copy.id}.jsonl")).open("ab") as file:
        file.write(next((home / "elsewhere").rglob("*.jsonl")).read_bytes())
    assert [(row.key, row.requests) for row in segue.usage("thread").rows] == [(original.id, 2)]


def test_show_gives_the_cost_and_the_context(workspace):
    conversation = reply(asked(workspace), "a", model="claude-haiku-4-5", cache_read_input_tokens=89_000)
    shown = run("show", conversation.id).stdout
    assert "cost: $0.02 at API prices\ncontext: 50% full (100.0k of 200.0k tokens)" in shown


def test_quota_reads_codex_s_store_and_leaves_the_rest_unknown(home):
    recorded("codex", "rate-limited", home)
    (home / ".claude").mkdir()
    claude, codex = segue.quota().tools
    assert (claude.windows, claude.limited_until) == ([], None)
    assert [(window.name, window.used_percent) for window in codex.windows] == [("5h", 100)]
    assert "segue statusline --install --tool claude" in run("quota").stdout
    assert codex.limited_until.year == 2100
    assert [limit.tool for limit in segue.usage().limits] == ["codex"]


@not_on_windows("a POSIX shell")
def test_the_status_line_saves_the_quota_and_keeps_the_user_s_own(home):
    settings = home / ".claude/settings.json"
    settings.parent.mkdir()
    original = json.dumps({"statusLine": {"type": "command", "command": "grep -o 'five_hour'", "padding": 1}})
    settings.write_text(original)
    segue.install_status_line(apply=True)
    command = segue.install_status_line(apply=True).after

    windows = {
        "five_hour": {"used_percentage": 62, "resets_at": time.time() + 3600},
        "seven_day": {"used_percentage": 9, "resets_at": time.time() - 1},
    }
    assert subprocess.check_output(command, shell=True, input=json.dumps({"rate_limits": windows}).encode()) == (
        b"five_hour\n"
    )
    segue.save_status(b"{}")  # as once limited
    (claude,) = segue.quota().tools
    assert [(window.name, window.used_percent) for window in claude.windows] == [("5h", 62), ("7d", None)]
    segue.uninstall_status_line(apply=True)
    assert settings.read_text() == original


@pytest.mark.parametrize("statement", [query.SLICES, query.REFUSALS])
def test_a_report_looks_up_each_files_rows_instead_of_scanning_all_rows_for_each_file(statement):
    def plan(connection):
        return [row[-1] for row in connection.execute(f"EXPLAIN QUERY PLAN {statement}", {"start": 0, "end": 1})]

    steps = cache.ask(cache.Files({}, is_everything=True), plan, failures=[])
    lookups = [step for step in steps if "requests" in step or "refusals" in step]
    assert lookups and all(step.startswith("SEARCH") for step in lookups)
