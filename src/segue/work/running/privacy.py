"""Keep private context, and whatever builders say about it, out of the working copy."""

from contextlib import suppress

from segue.context.evidence import Evidence
from segue.conversation.private import withheld
from segue.core.errors import SegueError
from segue.work.running.state import RunState, TaskProgress
from segue.work.worktree import Worktree

MAX_FILE_BYTES = 32 << 20
WITHHELD = "Its builder had private context, so its answer is not kept here. Its conversation has it: see segue show."


def files_quoting_context(worktree: Worktree, paths: list[str]) -> list[str]:
    """Return the paths whose files hold text that is marked as private. Links and very large files are skipped."""
    quoting = []
    for path in paths:
        file = worktree.path / path
        if not file.is_file() or file.is_symlink() or file.stat().st_size >= MAX_FILE_BYTES:
            continue
        text = file.read_text(encoding="utf-8", errors="replace")
        if withheld(text) != text:
            quoting.append(path)
    return quoting


def answer_to_save(evidence: Evidence | None, run: RunState, progress: TaskProgress, answer: str) -> str:
    """Return what may be saved with the run as a builder's answer.

    If the builder had the packet, its answer is stored beside the packet, and the run gets only a notice.
    """
    if not progress.packet or not answer.strip():
        return answer
    if evidence:
        with suppress(SegueError):  # the packet is gone, but the builder's conversation still has the answer
            evidence.keep_note(run.name_of(progress), answer)
    return WITHHELD


def private_parts(evidence: Evidence, run: RunState, progress: TaskProgress) -> list[str]:
    """Return the private answers of earlier tasks, and the private findings to fix, for a builder with the packet."""
    texts = {}
    for earlier in run.dependencies_of(progress.task):
        texts[f"the result of the task {earlier.task.id}"] = evidence.note(run.name_of(earlier))
    verdict = progress.verdict
    if verdict and verdict.verdict == "block":
        texts["the review's findings"] = evidence.findings(verdict.reviewer, verdict.commit)
    return [evidence.marked(text, source) for source, text in texts.items() if text]
