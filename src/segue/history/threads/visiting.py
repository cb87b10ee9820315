"""Go to a thread where it is now: to read all of it, or to resume it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from segue.conversation.model import Conversation
from segue.conversation.overview import Source
from segue.core.errors import SegueError
from segue.core.paths import real_workspace
from segue.history.archive.setup import has_archive
from segue.history.choosing import Choose, Chooser
from segue.history.copying import Options, copy_found, writable
from segue.history.drafting import contents_of
from segue.history.reading import conversation_from, overview
from segue.history.resuming import launch_warnings, resume_command
from segue.history.stores import Found, find, find_id_or_file
from segue.history.streaming import Streamed, stream_from
from segue.history.threads import hops
from segue.history.threads.branches import Branch
from segue.history.threads.family import Links
from segue.history.threads.from_archive import Start, given_conversation, start_with_archive
from segue.history.threads.from_team import start_from_team
from segue.history.threads.members import is_local, member_of
from segue.history.threads.state import ThreadState
from segue.history.threads.stream import Thread


class Resumption(NamedTuple):
    """The conversation that a thread is now in. To open it, run `resume_command` in `workspace`.

    `route` names the tools from the thread's original to this conversation.
    `restored` says that the conversation has just been copied from the archive.
    """

    tool: str
    id: str
    title: str
    workspace: str
    route: list[str]
    resume_command: str | None
    plan_mode: bool
    warnings: list[str]
    restored: bool = False


def read_thread(
    id: str, *, tool: str | None = None, raw: bool = False, last: int | None = None, at: int = 0
) -> Conversation:
    """Read the whole thread that a conversation belongs to: the original, and the turns that each copy gained.

    The result describes the member that the thread is now in. If the thread has split, this reads the branch that `id`
    is on, and `other_branches` names the rest. `read` describes the other arguments.
    """
    found, thread, others = _thread_of(id, tool)
    conversation = conversation_from(found, thread.messages, raw=raw, last=last, at=at)
    return replace(conversation, other_branches=others)


def stream_thread(id: str, *, tool: str | None, raw: bool, last: int | None, at: int) -> Streamed:
    """Do what `read_thread` does, without holding all the messages at once."""
    found, thread, others = _thread_of(id, tool)
    about, messages = stream_from(found, thread.messages, raw=raw, last=last, at=at)
    return Streamed(replace(about, other_branches=others), messages)


def _thread_of(id: str, tool: str | None) -> tuple[Found, Thread, list[Source]]:
    """Return the member that the branch through `id` is now in, that branch, and the ends of the other branches."""
    links = Links.load()
    found, others = current_member(find_id_or_file(id, tool), links)
    return found, Thread(found, links), others


def current_member(given: Found, links: Links) -> tuple[Found, list[Source]]:
    """Return the member that a conversation's branch is now in, and the same member of each other branch."""
    if not is_local(given):
        return given, []
    state = ThreadState(member_of(given), links)
    branch = _branch_through(member_of(given), state)
    others = [each.current for each in state.branches if each != branch]
    return state.found[branch.current], others


def resume(
    id: str | None = None,
    *,
    tool: str | None = None,
    prompt: str | None = None,
    flags: Sequence[str] = (),
    choose: Choose | None = None,
    restore: bool = True,
) -> Resumption:
    """Find the conversation that a thread is now in, and return the command that opens it. Nothing is started.

    `id` is any member of the thread. Without `id`, use this workspace's newest thread. `carry` describes the rest.

    Newer turns in the archive are restored if `id` names an archived conversation, or if `choose` picks them.
    An id that is not on this machine is looked up in the team index, if the user has one.
    With `restore=False`, neither the archive nor the team index is used.
    """
    chooser = Chooser(choose)
    if restore:
        given, restored = _start_anywhere(id, tool, chooser)
    else:
        given, restored = Start(given_conversation(id, tool))
    if not is_local(given):
        hint = f"Run: segue archive restore {given.ref.id}"
        raise SegueError("not_found", f"{given.ref.id} is only in the archive.", hint)
    if parent := overview(given, None).parent:  # a sub-agent cannot be resumed, but what it worked for can
        given = find(parent, given.ref.tool)

    member = member_of(given)
    state = ThreadState(member, Links.load())
    branch = chooser.branch(state, _branch_through(member, state))
    about = state.about[branch.current]
    workspace = _existing_workspace(about.workspace, branch.current)
    found = _resumable(branch.current, state)
    hops.note_reopened(member_of(found))

    plan_mode = contents_of(found).plan_mode
    host_warnings = [*found.tool.host.caveats(found.ref), *launch_warnings(found.tool, prompt, plan_mode)]
    if found.tool.host.has_agent(found.ref):
        host_warnings.append(f"{found.tool.label} already has this conversation open.")
    return Resumption(
        tool=found.ref.tool,
        id=found.ref.id,
        title=about.title,
        workspace=workspace,
        route=[each.tool for each in state.links.route_to(branch.current)],
        resume_command=resume_command(found, prompt=prompt, plan_mode=plan_mode, flags=flags),
        plan_mode=plan_mode,
        warnings=chooser.warnings + host_warnings,
        restored=restored,
    )


def _start_anywhere(id: str | None, tool: str | None, chooser: Chooser) -> Start:
    """Return the conversation to resume from: in a tool's store, in the archive, or else in the team index."""
    try:
        if has_archive():
            return start_with_archive(id, tool, chooser)
        return Start(given_conversation(id, tool))
    except SegueError as error:
        if id is None or error.code != "not_found":
            raise
        start = start_from_team(id, tool, chooser)
        if not start:
            raise
        return start


def _branch_through(member: Source, state: ThreadState) -> Branch:
    """Return the branch that a member is in, or else the newest that grew from the member, or else the newest."""
    if not state.branches:
        raise SegueError("not_found", f"{member.id} is no longer in its store.", "Run segue list to see the ids.")
    grown = [branch for branch in state.branches if member in state.links.route_to(branch.current)]
    return state.branch_with(member) or (grown or state.branches)[0]


def _resumable(member: Source, state: ThreadState) -> Found:
    """Return a member as it is in its tool. If the tool cannot resume the member itself, return a copy."""
    if not state.needs_copy(member):
        return state.found[member]
    copy = copy_found(state.found[member], writable(member.tool), Options(refresh=True))
    return find(copy.id, copy.tool)


def _existing_workspace(workspace: str | None, member: Source) -> str:
    if not workspace or not os.path.isdir(workspace):
        hint = (
            f"To carry on in this folder, run: segue to {member.tool} {member.id} --cwd .\n"
            "If the project has moved, run segue moved OLD_PATH in its new folder."
        )
        raise SegueError("invalid_workspace", f"The workspace of {member.id} is not on this machine.", hint)
    return real_workspace(workspace)
