"""Hear a builder's question, and pass the user's notes on to builders."""

import os
import re

from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError, suggestion
from segue.core.fence import fenced
from segue.work.plan import Task
from segue.work.running import prompts
from segue.work.running.state import RunState, TaskProgress

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# A question mark that ends a sentence, unlike one in a URL, or a request that is worded as a statement
QUESTION = re.compile(
    r"""\?[)\]*_"'”’]*(\s|$)|[？؟]|\b(let me know|please (confirm|clarify|specify|tell me|advise|choose))\b""",
    re.IGNORECASE,
)


def is_question(answer: str) -> bool:
    """Say whether a builder's answer asks the user something. Code in the answer is not considered."""
    return bool(QUESTION.search(CODE.sub("", answer)))


def needs_the_user(run: RunState, answer: str) -> bool:
    """Say whether the answer of a builder that changed nothing is for the user, and not a failed round.

    That is so for a question. A builder that fixes a pull request may also find that the review needs no change.
    """
    has_declined_fix = bool(run.fixes_branch and answer.strip())
    return has_declined_fix or is_question(answer)


def how_to_answer(run: RunState, progress: TaskProgress) -> str:
    """Return the reason of a task that waits for an answer."""
    if run.fixes_branch and not is_question(progress.question):
        return f"The builder changed nothing. To insist: segue go --note TEXT. To accept: segue runs drop {run.id}"
    if len(run.tasks) == 1:
        return "The builder has a question. To answer: segue go --note TEXT"
    task_id = progress.task.id
    return f"The builder of {task_id} has a question. To answer: segue go --task {task_id} --note TEXT"


def add_note(run: RunState, note: str, task_id: str | None) -> None:
    """Give the user's note to a task's builder, who gets it in its own conversation when the run resumes.

    Without `task_id`, the note answers the task that has a question or, if none has, goes to every unfinished task.
    If the run is done, the note becomes one more task.
    """
    if not note.strip():
        raise SegueError("usage", "The note is empty.", "Say what the builder should know.")
    text = Redactor(os.environ).text(withheld(well_formed(note.strip())))  # the note is saved with the run
    if not run.unfinished_tasks():
        _add_follow_up(run, text)
        return
    for progress in _recipients(run, task_id):
        progress.notes.append(text)
        if not progress.steps:
            continue  # the note will be in its first prompt
        earlier_feedback = "" if progress.question else progress.feedback
        progress.send_back(prompts.paragraphs(earlier_feedback, f"The user says: {text}", "Finish the task."))
        progress.round = 1
        progress.verdict = None


def _add_follow_up(run: RunState, note: str) -> None:
    """Add a task that starts from a finished run's work, with the findings of any review that blocks that work."""
    if run.merged or run.plan:
        hint = "Start a new run." if run.merged else "Add a task to its plan, and run segue go."
        raise SegueError("usage", f"{run.id} is done, so no builder can get the note.", hint)

    first = run.tasks[0].task
    last = run.tasks[-1]
    parts = [note, f"This folder has the work on an earlier task, which was:\n{prompts.purpose(first)}"]
    verdict = run.verdict
    if verdict and verdict.verdict == "block" and verdict.commit == run.tip:
        parts.append(fenced(verdict.text(), "the review that blocks that work"))
    task = Task(
        id=f"follow-up-{len(run.tasks)}",
        prompt=prompts.paragraphs(*parts),
        scope=first.scope,
        depends_on=(last.task.id,),
        type="fix",
    )
    run.tasks.append(TaskProgress(task=task, wave=last.wave + 1))


def _recipients(run: RunState, task_id: str | None) -> list[TaskProgress]:
    unfinished = {progress.task.id: progress for progress in run.unfinished_tasks()}
    if task_id is not None:
        if task_id not in unfinished:
            hint = suggestion(task_id, list(unfinished))
            raise SegueError("not_found", f"The run has no unfinished task {task_id}.", hint)
        return [unfinished[task_id]]

    asking = [progress for progress in unfinished.values() if progress.question]
    if len(asking) > 1:
        names = ", ".join(progress.task.id for progress in asking)
        raise SegueError("ambiguous", f"Several tasks have a question: {names}.", "Name one with --task.")
    return asking or list(unfinished.values())
