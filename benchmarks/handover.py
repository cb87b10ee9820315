"""Handover: how many prompts, plans and edited files of real transcripts reach a copy.

    scripts/benchmark handover HOME [SEGUE]

HOME is only read. SEGUE is another build's command, to compare with. `judge.py` reads both the sources and the copies.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.judge import Facts, claude_facts, codex_facts, sent_text
from benchmarks.measure import SEGUE, environment

TARGETS = {"codex": "CODEX_HOME", "pi": "PI_CODING_AGENT_DIR", "copilot": "COPILOT_HOME"}
MEASURES = ("first prompts", "prompts", "plans", "edited files")
ID_LENGTH = 36


def sources(home: Path) -> dict[tuple[str, str], Facts]:
    """Return the facts of each conversation, by its tool and id."""
    found = {("claude", path.stem): claude_facts(path) for path in home.glob(".claude/projects/*/*.jsonl")}
    for path in home.glob(".codex/sessions/*/*/*/*.jsonl"):
        found["codex", path.stem[-ID_LENGTH:]] = codex_facts(path)
    return found


def copy_all(segue: Path, home: Path, source: str, target: str, stage: Path) -> dict[str, Path]:
    """Copy one tool's conversations into a new store. Return each copy's file, by the id of its source."""
    store = Path(tempfile.mkdtemp(dir=stage))
    env = environment(home, Path(tempfile.mkdtemp(dir=stage))) | {TARGETS[target]: str(store)}
    command = [segue, "copy", "--all", "--from", source, "--to", target, "--cwd", stage, "--json"]
    batch = json.loads(subprocess.run(command, env=env, capture_output=True, check=False).stdout)["data"]
    if batch["failures"]:
        sys.exit(f"Some copies failed: {batch['failures']}")
    files = list(store.rglob("*.jsonl"))
    return {copy["source"]["id"]: next(path for path in files if copy["id"] in str(path)) for copy in batch["copies"]}


def workspaces(segue: Path, home: Path, stage: Path) -> dict[str, str]:
    """Return each conversation's own workspace, by its id."""
    env = environment(home, Path(tempfile.mkdtemp(dir=stage)))
    listing = json.loads(subprocess.check_output([segue, "list", "--limit", "0", "--json"], env=env))["data"]
    return {row["id"]: row["workspace"] for row in listing["conversations"]}


def score(facts: Facts, text: str, kept: Counter[str], total: Counter[str]) -> None:
    """Count the facts that are in `text` word for word. A prompt that was typed twice must be there twice."""
    wanted = dict(zip(MEASURES, (facts.prompts[:1], facts.prompts, facts.plans, facts.files), strict=True))
    for measure, items in wanted.items():
        for item, times in Counter(items).items():
            escaped = json.dumps(item, ensure_ascii=False)[1:-1]  # Codex stores a call's arguments as JSON in a string
            kept[measure] += min(times, max(text.count(item), text.count(escaped)))
            total[measure] += times


def main(home: Path, segue: Path, stage: Path) -> None:
    facts = sources(home)
    workspace_of = workspaces(segue, home, stage)
    print(f"{'route':<20}{'copies':<8}" + "".join(f"{measure:<22}" for measure in MEASURES))
    for source in ("claude", "codex"):
        for target in [name for name in TARGETS if name != source]:
            copies = copy_all(segue, home, source, target, stage)
            kept: Counter[str] = Counter()
            total: Counter[str] = Counter()
            for source_id, path in copies.items():
                text = sent_text(path).replace(str(stage), workspace_of[source_id])  # `--cwd` rewrote the paths
                score(facts[source, source_id], text, kept, total)
            cells = [_share(kept[measure], total[measure]).ljust(22) for measure in MEASURES]
            print(f"{f'{source} to {target}':<20}{len(copies):<8}" + "".join(cells), flush=True)


def _share(kept: int, total: int) -> str:
    return f"{kept} of {total} ({kept / total:.1%})" if total else "none"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]) if sys.argv[2:] else SEGUE, Path(folder))
