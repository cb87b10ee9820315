"""Copy a conversation into another tool's store, or reuse the copy that is already there.

A copy takes four steps: read the source's thread, build a draft, write them, and read them back to check what the
target kept. `lineage` records each copy. The copies of one source in one target and workspace are a family.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress

import msgspec

from segue.conversation.fidelity import Fidelity, Ledger
from segue.conversation.labels import short_id
from segue.conversation.marks import unmark
from segue.conversation.model import is_prompt
from segue.conversation.overview import Overview, Source
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, cause
from segue.core.locks import locked
from segue.core.paths import is_other_project, real_workspace, state_dir
from segue.history import lineage
from segue.history.archive.store import Archive
from segue.history.drafting import Contents, DraftRequest, build_draft, contents_of
from segue.history.moves.record import Moves
from segue.history.reading import Digest, digest_of, has_digest, messages, overview
from segue.history.resuming import resume_command
from segue.history.stores import Found, find_id_or_file
from segue.history.threads import recording
from segue.history.threads.members import member_of
from segue.history.threads.privacy import Privacy, has_scrubbed_copy
from segue.history.threads.stream import Thread
from segue.history.worktrees import move_between_worktrees
from segue.tools.reader import Move, Reading
from segue.tools.registry import tool_named
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.tools.writer import Draft

LOCK_SECONDS = 10


class Copy(msgspec.Struct, frozen=True):
    """A conversation's copy in `tool`. To open the copy, run `resume_command` in `workspace`.

    `reused` says that the copy already existed, and `stale` that the source has changed since it was made.
    `plan_mode` says that the conversation stopped in plan mode, so the target should start without edits allowed.
    `estimated_tokens` is the copy's size, and `rules` names the instruction files in its handover note.
    `reopened` says that nothing was copied, because the thread's earlier conversation in `tool` is still up to date.
    `needs_attention` says that the person should read the `warnings` before the tool covers the screen.
    """

    tool: str
    id: str
    workspace: str
    reused: bool
    stale: bool
    resume_command: str | None
    fidelity: Fidelity
    source: Source
    title: str
    dry_run: bool = False
    warnings: list[str] = []
    plan_mode: bool = False
    estimated_tokens: int = 0
    rules: list[str] = []
    reopened: bool = False
    needs_attention: bool = False


class Options(msgspec.Struct, frozen=True):
    """How to copy. `copy` describes most fields.

    `withhold_private` removes private text even if its marks allow the target to read it. `scrub` does that too.
    `reason` tells the next agent why it took over. By default, the source's ending says.
    `keep_scrubbing` scrubs if any copy in the thread was scrubbed. Otherwise only the source's own route counts.
    """

    cwd: str | os.PathLike[str] | None = None
    scrub: bool = False
    dry_run: bool = False
    refresh: bool = False
    withhold_private: bool = False
    reason: str | None = None
    rules: bool = True
    max_tokens: int | None = None
    keep_scrubbing: bool = False


def copy(
    id: str,
    to: str,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = False,
    dry_run: bool = False,
    refresh: bool = False,
    rules: bool = True,
    max_tokens: int | None = None,
) -> Copy:
    """Copy a conversation into the tool `to`. If a copy already exists, return that copy.

    - `id` may also be the path of a conversation's file.
    - `tool` says which tool has the source, in case the id is ambiguous.
    - `cwd` is the copy's workspace, and paths in the history are rewritten for it. By default, it is the source's.
    - `scrub` redacts secrets in the copy.
    - `dry_run` reports what would be copied, and writes nothing.
    - `refresh` makes a new copy if the source has changed. The earlier copy is kept.
    - `rules=False` leaves the instruction files out of the handover note.
    - `max_tokens` limits the copy's estimated size.
    """
    target = writable(to)
    source = find_id_or_file(id, tool)
    options = Options(cwd=cwd, scrub=scrub, dry_run=dry_run, refresh=refresh, rules=rules, max_tokens=max_tokens)
    return copy_found(source, target, options)


def writable(name: str) -> Tool:
    """Return the tool with this name, or raise if Segue cannot write to it. Call this before doing any work."""
    target = tool_named(name)
    writer = target.writer  # raises for a tool that Segue only reads, whether or not it is installed
    target.require_installed()
    writer.check()
    return target


def copy_found(source: Found, target: Tool, options: Options) -> Copy:
    """Do what `copy` does, for a source and a target that have already been looked up."""
    job = _CopyJob(source, target, options)
    lock = nullcontext() if options.dry_run else copy_lock(target, job.family)
    with lock:
        existing = job.existing_copy()
        if existing and not (existing.stale and options.refresh):
            return existing
        return job.write(earlier=existing)


@contextmanager
def copy_lock(target: Tool, family: str) -> Iterator[None]:
    """Keep other commands away from a family of copies. An unexpected error inside becomes `write_failed`."""
    busy = SegueError("copy_busy", "Another command is working on this copy.", "Try again when it has finished.")
    try:
        with locked(state_dir() / "locks" / f"copy-{family}.lock", LOCK_SECONDS, busy):
            yield
    except SegueError:
        raise
    except Exception as error:
        hint = "Check the disk's space and permissions. If an agent's sandbox blocks it, run this in your own terminal."
        raise SegueError("write_failed", f"Cannot write to {target.label}: {cause(error)}", hint) from error


def has_gained_turns(copy: Found, record: lineage.Record) -> bool:
    """Say whether a copy has changed since Segue wrote it. An unreadable copy counts as changed, to be safe."""
    try:
        if record.digest:
            return not has_digest(copy, record.digest)
        # The write was interrupted before the digest was saved, so only the number of prompts is known.
        return sum(is_prompt(message) for message in messages(copy, Reading())) > record.prompts
    except SegueError:
        return True


def with_urgent_warnings(copy: Copy, warnings: list[str]) -> Copy:
    """Add warnings that the person should read before the tool covers the screen."""
    if not warnings:
        return copy
    return msgspec.structs.replace(copy, warnings=copy.warnings + warnings, needs_attention=True)


class _CopyJob:
    """The work of copying one conversation into one tool."""

    def __init__(self, source: Found, target: Tool, options: Options) -> None:
        self.source = source
        self.target = target
        self.options = options
        self.thread = Thread(source)
        shown = overview(source, Redactor(os.environ))
        self.shown_title = shown.title  # redacted even if the copy is not

        keeps_scrubbing = options.keep_scrubbing and has_scrubbed_copy(
            member_of(source), shown.workspace, self.thread.links
        )
        asked = Privacy(is_scrubbed=options.scrub or keeps_scrubbing, withholds_private=options.withhold_private)
        self.privacy = asked.with_that_of(self.thread.privacy)
        self.redactor = Redactor(os.environ) if self.privacy.is_scrubbed else None
        self.about = overview(source, self.redactor)

        cwd = None if options.cwd is None else real_workspace(options.cwd)
        self.move = _move_for(source, self.about, cwd)
        if self.move:
            self.workspace = self.move.workspace
        else:
            self.workspace = cwd or _source_workspace(self.about)
        self.family = self._family()

    def existing_copy(self) -> Copy | None:
        """Return the newest copy that matches the source as it is now, or else the newest copy, marked stale."""
        copies = []
        for record in lineage.of_family(self.family):
            if ref := self._locate_finished(record):
                copies.append((record, ref))
        if not copies:
            return self._unrecorded_copy()

        newest_record, newest_ref = copies[0]
        if newest_record.source_stamp == self.source.ref.stamp:
            return self._reused(newest_record, newest_ref, stale=False)

        # The source's file has changed, but perhaps only in its title or the tool's bookkeeping.
        for record, ref in copies:
            if has_digest(self.source, record.source_digest):
                return self._reused(record, ref, stale=False)
        return self._reused(newest_record, newest_ref, stale=True)

    def write(self, earlier: Copy | None) -> Copy:
        """Write a new copy. If there is an `earlier` copy, the new copy gets another id and both are kept."""
        self.target.writer.check_workspace(self.workspace)
        ledger = Ledger()
        digest = Digest()
        reading = Reading()
        drafted = build_draft(self.thread.messages(reading, digest), self._draft_request(), ledger)
        source_digest = digest.value()
        copy_id = self._free_copy_id(source_digest if earlier else "")

        warnings = [f"Skipped in the source: {reason} ({count})." for reason, count in reading.skipped.items()]
        if self.privacy.is_scrubbed and not self.options.scrub:
            warnings.append("Secrets are redacted, because an earlier copy in this thread was scrubbed.")
        if earlier:
            warnings.append(f"The earlier copy {short_id(earlier.id)} is kept, with any turns that it has gained.")

        if self.options.dry_run:
            unwritten = Ref(tool=self.target.name, id=copy_id, path="", stamp="", modified=0)
            return self._result(unwritten, ledger.fidelity(), drafted.contents, warnings=warnings)
        if already_there := self.target.writer.locate(copy_id):
            return self._result(already_there, ledger.fidelity(), reused=True)

        title = recording.title_of_copy(self.about, self.target.name, self.thread.links)
        draft = Draft(id=copy_id, title=title, workspace=self.workspace, messages=drafted.messages)
        record = lineage.Record(
            tool=self.target.name,
            id=copy_id,
            family=self.family,
            source_tool=self.source.ref.tool,
            source_id=self.source.ref.id,
            source_stamp=self.source.ref.stamp,
            source_digest=source_digest,
            prompts=sum(is_prompt(unmark(message)) for message in drafted.messages),
        )
        written, writer_warnings = self._write_or_undo(draft, record, ledger)
        copy = self._result(written, ledger.fidelity(), drafted.contents, warnings=warnings)
        return with_urgent_warnings(copy, writer_warnings)

    def _family(self) -> str:
        variants = []
        if not self.options.rules:
            variants.append("no rules")
        if self.options.max_tokens is not None:
            variants.append(f"{self.options.max_tokens} tokens")
        return lineage.family_name(member_of(self.source), self.target.name, self.workspace, *self.privacy, variants)

    def _free_copy_id(self, seed: str) -> str:
        """Derive a copy's id, passing over the ids of removed copies that a thread still refers to."""
        while recording.is_retired(self.target, self._copy_id(seed), self.thread.links):
            seed += "+"
        return self._copy_id(seed)

    def _copy_id(self, source_digest: str = "") -> str:
        """Derive a copy's id. The first copy's id depends on the family alone, and later ids on the content too."""
        seed = hashlib.sha256((self.family + source_digest).encode()).digest()
        return self.target.writer.copy_id(seed)

    def _locate_finished(self, record: lineage.Record) -> Ref | None:
        """Find a recorded copy in the store. A half-written copy is deleted, unless the user has continued in it."""
        ref = self.target.writer.locate(record.id)
        was_interrupted = not record.digest
        if ref and was_interrupted and not has_gained_turns(Found(self.target, ref), record):
            if not self.options.dry_run:
                self.target.writer.delete(ref)
            return None
        return ref

    def _unrecorded_copy(self) -> Copy | None:
        """Find the family's first copy by its id, in case the lineage was lost. Nothing shows that it is current."""
        first_id = self._copy_id()
        if lineage.of_copy(self.target.name, first_id):
            return None
        ref = self.target.writer.locate(first_id)
        return self._result(ref, Fidelity(), reused=True, stale=True) if ref else None

    def _draft_request(self) -> DraftRequest:
        return DraftRequest(
            about=self.about,
            target=self.target,
            workspace=self.workspace,
            move=self.move,
            redactor=self.redactor,
            withhold_private=self.privacy.withholds_private,
            reason=self.options.reason,
            rules=self.options.rules,
            max_tokens=self.options.max_tokens,
        )

    def _write_or_undo(self, draft: Draft, record: lineage.Record, ledger: Ledger) -> tuple[Ref, list[str]]:
        """Write the copy and check it, or remove it if anything fails. Return it with the writer's warnings."""
        lineage.save(record)  # first, so that the copy is known as a copy even if this process is killed
        is_written = False
        try:
            warnings = list(self.target.writer.write(draft))
            is_written = True
            ref = self.target.writer.locate(draft.id)
            if not ref:
                raise OSError("the copy is not in its store afterwards")
            written = list(messages(Found(self.target, ref), Reading()))
            ledger.compare(draft.messages, written)
            fidelity = msgspec.json.encode(ledger.fidelity()).decode()
            finished = record._replace(digest=digest_of(written), fidelity=fidelity)
            recording.record_hop(finished, Found(self.target, ref), written, self.source, self.about, self.privacy)
            lineage.save(finished)
        except BaseException:
            with suppress(Exception):  # if the undo fails too, the record stays and the next attempt cleans up
                self._undo(record, is_written)
            raise
        return ref, warnings

    def _undo(self, record: lineage.Record, is_written: bool) -> None:
        ref = self.target.writer.locate(record.id)
        if ref:
            self.target.writer.delete(ref)
        elif is_written:
            return  # the copy may still turn up, and must then be known as a copy
        lineage.forget(record)

    def _reused(self, record: lineage.Record, ref: Ref, stale: bool) -> Copy:
        fidelity = msgspec.json.decode(record.fidelity or "{}", type=Fidelity)
        return self._result(ref, fidelity, reused=True, stale=stale)

    def _result(
        self,
        ref: Ref,
        fidelity: Fidelity,
        contents: Contents | None = None,
        *,
        reused: bool = False,
        stale: bool = False,
        warnings: Iterable[str] = (),
    ) -> Copy:
        found = Found(self.target, ref)
        contents = contents or contents_of(found)
        all_warnings = list(warnings)
        if self.target.writing == "unverified":
            label = self.target.label
            all_warnings.append(f"Writing to {label} is unverified: no copy has been tried in the real tool.")
        copy = Copy(
            tool=self.target.name,
            id=ref.id,
            workspace=self.workspace,
            reused=reused,
            stale=stale,
            resume_command=resume_command(found, plan_mode=contents.plan_mode),
            fidelity=fidelity,
            source=Source(tool=self.about.tool, id=self.about.id),
            title=self.shown_title,
            dry_run=self.options.dry_run,
            warnings=all_warnings,
            plan_mode=contents.plan_mode,
            estimated_tokens=contents.tokens,
            rules=list(contents.rules),
        )
        return with_urgent_warnings(copy, self.target.host.caveats(ref))


def _move_for(source: Found, about: Overview, cwd: str | None) -> Move | None:
    """Say how to rewrite paths, for a conversation that is from another machine, has moved, or goes elsewhere."""
    if isinstance(source.tool, Archive):
        from segue.history.archive.workspaces import choose_move

        return choose_move(source.ref, cwd)
    if move := source.tool.reader.move(source.ref, cwd):
        return move
    if relocation := Moves.load().of(source.ref.key, about.workspace):
        if cwd and is_other_project(relocation.workspace, cwd):
            return Move(workspace=cwd, old=relocation.recorded, new=cwd)
        old, new = relocation.project_folders()
        return Move(workspace=cwd or real_workspace(relocation.workspace), old=old, new=new)
    if cwd and about.workspace and is_other_project(about.workspace, cwd):
        return move_between_worktrees(about.workspace, cwd) or Move(workspace=cwd, old=about.workspace, new=cwd)
    return None


def _source_workspace(about: Overview) -> str:
    if not about.workspace:
        raise SegueError("invalid_workspace", f"The workspace of {about.id} is not known.", "Name a folder with --cwd.")
    return real_workspace(about.workspace)
