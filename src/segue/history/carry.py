"""Make the conversation that the user means ready in another tool. Nothing here asks or waits by itself."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from segue.conversation.fidelity import Fidelity
from segue.conversation.overview import Source
from segue.core.paths import Place, real_workspace
from segue.history.caller import callers, calling_conversation
from segue.history.choosing import Choose, Chooser, newest_here
from segue.history.copying import Copy, Options, copy_found, with_urgent_warnings, writable
from segue.history.drafting import contents_of
from segue.history.resuming import launch_warnings, resume_command
from segue.history.stores import Found, find, find_id_or_file
from segue.history.threads import hops
from segue.history.threads.branches import Branch
from segue.history.threads.family import Links
from segue.history.threads.members import is_local, member_of
from segue.history.threads.state import ThreadState
from segue.history.worktrees import same_folder_here
from segue.tools.profiles import store_in_use
from segue.tools.registry import tool_named
from segue.tools.tool import Tool

REPAIR_REASON = "the tool refused to resume the conversation, so this is a repaired copy"


def carry(
    to: str,
    id: str | None = None,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = False,
    rules: bool = True,
    max_tokens: int | None = None,
    prompt: str | None = None,
    flags: Sequence[str] = (),
    choose: Choose | None = None,
) -> Copy:
    """Copy a conversation into the tool `to`, ready to resume.

    Without `id`, use the calling agent's conversation, or else this workspace's newest in another tool. If this
    worktree has no conversation, use the newest of the repository's other worktrees, and copy it here. Nothing is
    copied if the thread already has an up-to-date conversation in `to`. Once any copy in the thread has been scrubbed,
    every new copy is scrubbed too.

    `prompt` and the tool's own `flags` go into the `resume_command`. `choose` is asked when it is unclear which
    conversation is meant. Without `choose`, the newest is taken and the `warnings` say so. `copy` describes the rest.
    """
    target = writable(to)
    options = Options(cwd=cwd, scrub=scrub, refresh=True, rules=rules, max_tokens=max_tokens, keep_scrubbing=True)
    chooser = Chooser(choose)
    source = find_id_or_file(id, tool) if id is not None else _calling_conversation(target, tool)
    if source:
        copy = _carry_given(source, target, options, chooser)
    else:
        newest = chooser.conversation_to_leave(target.name, tool)
        source = find(newest.id, newest.tool)
        if cwd is None and newest.workspace and not Place(os.getcwd()).holds(newest.workspace):  # another worktree's
            options = replace(options, cwd=same_folder_here(newest.workspace))
        copy = _carry_thread_of(source, target, options, chooser)

    if copy.reused:
        hops.note_reopened(Source(tool=copy.tool, id=copy.id))
    copy = with_urgent_warnings(copy, chooser.warnings)
    if source.tool.host.has_agent(source.ref):
        still_open = (
            f"{source.tool.label} still has this conversation open. Quit it: the agent may resume by itself "
            "when its limit resets, and two agents would then be editing the same files."
        )
        copy = with_urgent_warnings(copy, [still_open])
    return _ready_to_launch(copy, target, prompt, flags)


def repair(
    id: str | None = None, *, tool: str | None = None, prompt: str | None = None, flags: Sequence[str] = ()
) -> Copy:
    """Make a working copy, in the same tool, of a conversation that the tool refuses to resume.

    Without `id`, use this workspace's newest conversation. The conversation itself is not changed.
    """
    if id is None:
        newest = newest_here(tool)
        source = find(newest.id, newest.tool)
    else:
        source = find_id_or_file(id, tool)
    target = writable(source.ref.tool)
    copy = copy_found(source, target, Options(refresh=True, reason=REPAIR_REASON))
    return _ready_to_launch(copy, target, prompt, flags)


def _carry_given(source: Found, target: Tool, options: Options, chooser: Chooser) -> Copy:
    """Carry exactly this conversation, and warn if its thread has turns elsewhere."""
    if not is_local(source):
        return copy_found(source, target, options)
    member = member_of(source)
    state = ThreadState(member, Links.load())
    branch = state.branch_with(member)
    copy = _reopen_or_copy(source, branch, state, target, options)

    reached = state.branch_with(Source(tool=copy.tool, id=copy.id))
    chooser.warn_of(state, [each for each in state.branches if each not in (branch, reached)])
    return copy


def _carry_thread_of(newest: Found, target: Tool, options: Options, chooser: Chooser) -> Copy:
    """Carry the thread of the newest conversation, from wherever that thread is now in this workspace."""
    member = member_of(newest)
    state = ThreadState(member, Links.load())
    default = state.branch_with(member)
    if not default or state.is_set_aside(default):
        default = state.branches[0]
    branch = chooser.branch(state, default)

    workspace = state.about[member].workspace
    nearby = [each for each in branch.members if state.is_in(each, workspace)]
    if not nearby and branch == default:  # the thread went on in another project, which is never chosen unasked
        chooser.warn_of(state, [branch])
        return copy_found(newest, target, options)

    candidates = nearby or branch.members
    source = next((each for each in candidates if each.tool != target.name), None)
    if source:
        return _reopen_or_copy(state.found[source], branch, state, target, options)
    if _may_reopen(options) and not state.needs_copy(candidates[0]):
        return _reopened(candidates[0], state, instead_of=member)
    return copy_found(state.found[candidates[0]], target, options)


def _reopen_or_copy(source: Found, branch: Branch | None, state: ThreadState, target: Tool, options: Options) -> Copy:
    """Go back to the conversation in `target` that `source` came from, if neither has changed. Otherwise copy."""
    member = member_of(source)
    if branch and _may_reopen(options) and member.tool != target.name:
        workspace = state.about[member].workspace
        for earlier in state.links.route_to(member):
            is_up_to_date = earlier.tool == target.name and earlier in branch.members
            if is_up_to_date and not state.needs_copy(earlier) and state.is_in(earlier, workspace):
                return _reopened(earlier, state, instead_of=member)
    return copy_found(source, target, options)


def _may_reopen(options: Options) -> bool:
    """Say whether an existing conversation will do, because nothing was asked for that only a new copy can give."""
    return options == Options(refresh=True, keep_scrubbing=True)


def _reopened(member: Source, state: ThreadState, instead_of: Source) -> Copy:
    """Return an existing member of a thread as the result."""
    found = state.found[member]
    about = state.about[member]
    plan_mode = contents_of(found).plan_mode
    copy = Copy(
        tool=member.tool,
        id=member.id,
        workspace=real_workspace(about.workspace or os.getcwd()),
        reused=True,
        stale=False,
        resume_command=resume_command(found, plan_mode=plan_mode),
        fidelity=Fidelity(),
        source=instead_of,
        title=about.title,
        plan_mode=plan_mode,
        reopened=True,
    )
    return with_urgent_warnings(copy, found.tool.host.caveats(found.ref))


def _ready_to_launch(copy: Copy, target: Tool, prompt: str | None, flags: Sequence[str]) -> Copy:
    """Put the prompt and the flags into the copy's command, and warn of anything that the tool cannot take."""
    if prompt or flags:
        found = find(copy.id, copy.tool)
        command = resume_command(found, prompt=prompt, plan_mode=copy.plan_mode, flags=flags)
        copy = replace(copy, resume_command=command)
    return with_urgent_warnings(copy, launch_warnings(target, prompt, copy.plan_mode))


def _calling_conversation(target: Tool, only_tool: str | None) -> Found | None:
    """Return the conversation that this command runs in, unless that conversation is already in `target`."""
    tools = callers()
    if only_tool is not None:
        tools = [tool for tool in tools if store_in_use(tool).name == tool_named(only_tool).name]
    found = calling_conversation(tools)
    if found and found.tool.name == target.name:
        return None  # the target itself is calling, so any other tool's variables were merely inherited
    return found
