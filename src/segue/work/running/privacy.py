"""Keep what builders say of a packet out of the working copy."""

from contextlib import suppress

from segue.context.evidence import Evidence
from segue.conversation.private import withheld
from segue.core.errors import SegueError
from segue.work.running.state import RunState, TaskProgress
from segue.work.worktree import Worktree

MAX_READ = 32 << 20
WITHHELD = "Its builder had private context, so its answer is not kept here. Its conversation has it: see segue show."


def quoted_in(worktree: Worktree, paths: list[str]) -> list[str]:
    """Those of these files that hold marked text."""
    files = {path: file for path in paths if (file := worktree.path / path).is_file() and not file.is_symlink()}
    texts = ((path, file.read_text(errors="replace")) for path, file in files.items() if file.stat().st_size < MAX_READ)
    return [path for path, text in texts if withheld(text) != text]


def kept_answer(evidence: Evidence | None, run: RunState, progress: TaskProgress, answer: str) -> str:
    """What may be saved with the run, in place of `answer`."""
    if not (progress.packet and answer.strip()):
        return answer
    with suppress(SegueError):  # the packet is gone, and the builder's conversation still has the answer
        if evidence:
            evidence.keep_note(run.name_of(progress), answer)
    return WITHHELD


def private_parts(evidence: Evidence, run: RunState, progress: TaskProgress) -> list[str]:
    """For a builder that was just given the packet: earlier tasks' answers, and the findings that it is to mend."""
    earlier = (each for each in run.tasks if each.task.id in progress.task.depends_on)
    texts = {f"the result of the task {each.task.id}": evidence.note(run.name_of(each)) for each in earlier}
    if (verdict := progress.verdict) and verdict.verdict == "block":
        texts["the review's findings"] = evidence.findings(verdict.reviewer, verdict.commit)
    return [evidence.marked(text, source) for source, text in texts.items() if text]
