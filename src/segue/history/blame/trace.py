"""Write blame's answers as an Agent Trace record, the exchange format at agent-trace.dev."""

import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from segue.core.times import iso
from segue.history.blame.commits import CommitBlame, CommitRange
from segue.history.blame.lines import Blame

FORMAT_VERSION = "0.1.0"


def agent_trace(blamed: Blame | CommitBlame) -> dict[str, Any]:
    """Turn the result of `blame` or `blame_commit` into an Agent Trace record.

    The record has no prompts. It lists the lines that an edit or a git-ai note accounts for. A conversation that is
    only known to have made the commit is left out, since a person may have written the lines.
    """
    ranges = blamed.ranges if isinstance(blamed, CommitBlame) else _written_ranges(blamed)
    by_path: dict[str, dict[str, list[dict[str, int]]]] = {}
    for written in ranges:
        url = f"segue:{quote(written.tool)}/{quote(written.id, safe='')}"
        spans = by_path.setdefault(written.path, {}).setdefault(url, [])
        spans.append({"start_line": written.start, "end_line": written.end})

    record: dict[str, Any] = {"version": FORMAT_VERSION, "id": str(uuid.uuid4()), "timestamp": iso(datetime.now(UTC))}
    if blamed.commit:
        record["vcs"] = {"type": "git", "revision": blamed.commit}
    record["tool"] = {"name": "segue", "version": version("segue")}
    record["files"] = [{"path": path, "conversations": _conversations(by_url)} for path, by_url in by_path.items()]
    return record


def _written_ranges(blamed: Blame) -> list[CommitRange]:
    return [
        CommitRange(blamed.path, run.start, run.end, run.conversation.tool, run.conversation.id)
        for run in blamed.runs
        if run.conversation and run.conversation.rule in ("git-ai", "edit", "moved")
    ]


def _conversations(spans_by_url: dict[str, list[dict[str, int]]]) -> list[dict[str, Any]]:
    return [{"url": url, "contributor": {"type": "ai"}, "ranges": spans} for url, spans in spans_by_url.items()]
