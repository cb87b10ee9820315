"""Choose the conversation that a person means when they give no id. Questions go to a callback, if there is one."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from segue.conversation.labels import short_id
from segue.conversation.model import is_prompt
from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.paths import Place
from segue.core.wording import counted, list_names
from segue.history.listing import Listing, list_conversations
from segue.history.moves.guessing import move_suggestion
from segue.history.reading import messages
from segue.history.stores import find
from segue.history.threads import hops
from segue.history.threads.branches import Branch
from segue.history.threads.state import ThreadState
from segue.history.worktrees import from_other_worktrees
from segue.tools.reader import Reading

MAX_WARNINGS_OF_A_KIND = 3
MAX_ONE_LINERS = 5  # how many are passed over in the search for a conversation that hit a limit


class Question(NamedTuple):
    """A choice between conversations. The first of the `options` is the default."""

    text: str
    options: list[Overview]


Choose = Callable[[Question], Overview]
"""Asks the person a question, and returns one of its options."""


def newest_here(tool: str | None = None) -> Overview:
    """Return this workspace's newest conversation that has messages. Of a thread, that is the member it is now in."""
    listing = list_conversations(tool=tool, limit=0, threads=True)
    rows = _rows_here(listing, skipped_tool=None)
    if not rows:
        raise _none_here(listing, "There is no conversation", "Run segue list, and give an id.")
    return rows[0]


class Chooser:
    """Makes the choices of one command. `warnings` says what was passed over without asking."""

    def __init__(self, choose: Choose | None) -> None:
        self._choose = choose
        self.warnings: list[str] = []

    def conversation_to_leave(self, target: str, tool: str | None) -> Overview:
        """Return this workspace's newest conversation outside the tool `target`.

        If this worktree has no conversation, return the newest of the repository's other worktrees.
        If the newest is a single prompt, and the conversation before it stopped on a usage limit, the person is asked.
        """
        listing = list_conversations(tool=tool, limit=0)
        rows = _rows_here(listing, skipped_tool=target)
        if not rows:
            with_messages = [row for row in listing.conversations if row.ending]
            others = [row for row in from_other_worktrees(with_messages) if row.tool != target]
            if others:
                self.warnings.append(
                    f"This worktree has no conversation of its own, so this is the newest from {others[0].workspace}. "
                    "Any uncommitted changes are still there."
                )
                return others[0]
            hint = f"Run this in the project's folder, or: segue to {target} ID"
            raise _none_here(listing, "No other tool has a conversation", hint)
        newest = rows[0]
        self.warnings += _listing_warnings(listing, newest)

        limited = _limited_behind_one_liners(rows)
        if not limited:
            return newest
        if self._choose:
            text = "The newest conversation has only one prompt, and an earlier one stopped on a usage limit."
            return self._choose(Question(text, [newest, limited]))
        self.warnings.append(
            f'This has only one prompt, and "{limited.title}" stopped on a usage limit before it. '
            f"If you meant that conversation, run: segue to {target} {short_id(limited.id)}"
        )
        return newest

    def branch(self, state: ThreadState, default: Branch) -> Branch:
        """Return the branch of a thread to go on with. If the thread has split, the person is asked."""
        others = [branch for branch in state.branches if branch != default and not state.is_set_aside(branch)]
        if not others:
            return default
        if not self._choose:
            self.warn_of(state, others)
            return default

        branches = [default, *others]
        options = [state.about[branch.current] for branch in branches]
        text = "This thread has split: each of these conversations has turns that the others lack."
        chosen = branches[options.index(self._choose(Question(text, options)))]
        for branch in branches:
            hops.note_set_aside(branch.owner, 0 if branch == chosen else branch.updated_at)
        return chosen

    def confirm_restore(self, entry: Overview) -> None:
        """Ask before restoring an archived conversation. Raises `prompt_refused` if nobody can be asked."""
        if not self._choose:
            message = f'This workspace\'s newest conversation, "{entry.title}", is only in the archive.'
            raise SegueError("prompt_refused", message, f"To restore it, run: segue resume {short_id(entry.id)}")
        self._choose(Question("This workspace's newest conversation is only in the archive.", [entry]))

    def prefers_archived(self, entry: Overview, local: Overview) -> bool:
        """Ask whether to restore an archived conversation that is newer than `local`. Unasked, the answer is no."""
        if self._choose:
            return self._choose(Question("The archive has newer turns than this machine.", [entry, local])) == entry
        self.warnings.append(
            f'The archive has newer turns, in "{entry.title}". To restore them, run: segue resume {short_id(entry.id)}'
        )
        return False

    def warn_of(self, state: ThreadState, left_out: list[Branch]) -> None:
        """Warn that these branches have turns which the next agent will not get, unless the person chose that."""
        members = [branch.current for branch in left_out if not state.is_set_aside(branch)]
        if members:
            names = list_names(f"{member.tool} {short_id(member.id)}" for member in members)
            self.warnings.append(
                f"This thread also has turns in {names}, which are left out here. To go on with those, give that id."
            )


def _rows_here(listing: Listing, skipped_tool: str | None) -> list[Overview]:
    """Return this workspace's conversations that have messages."""
    place = Place(os.getcwd())
    rows = listing.conversations
    return [row for row in rows if row.tool != skipped_tool and row.ending and place.holds(row.workspace)]


def _none_here(listing: Listing, opening: str, hint: str) -> SegueError:
    message = f"{opening} in {os.path.realpath(os.getcwd())}."
    if listing.failures:
        failure = listing.failures[0]
        return SegueError("list_failed", f"{message} {failure.tool}: {failure.message}", "Give a conversation's id.")
    return SegueError("not_found", message, move_suggestion() or hint)


def _limited_behind_one_liners(rows: list[Overview]) -> Overview | None:
    """Return a conversation that stopped on a usage limit, if only single prompts have been run since."""
    recent = rows[: MAX_ONE_LINERS + 1]
    for position, row in enumerate(recent):
        if row.ending and row.ending.kind == "usage_limit":
            is_waiting = position > 0 and not row.superseded
            return row if is_waiting and all(map(_is_one_liner, recent[:position])) else None
    return None


def _is_one_liner(row: Overview) -> bool:
    """Say whether a conversation is a single prompt, as a script's headless run is."""
    if row.copied_from:
        return False
    with suppress(SegueError):
        prompts = filter(is_prompt, messages(find(row.id, row.tool), Reading()))
        return len(list(islice(prompts, 2))) < 2
    return False


def _listing_warnings(listing: Listing, chosen: Overview) -> list[str]:
    """Warn of anything that may have hidden a newer conversation than the chosen conversation."""
    unreadable = [
        f"A newer conversation may be this workspace's. {row.unreadable}"
        for row in listing.conversations
        if row.unreadable and row.updated_at > chosen.updated_at
    ]
    unlisted = [f"{failure.tool} could not be listed in full: {failure.message}" for failure in listing.failures]
    shown = unreadable[:MAX_WARNINGS_OF_A_KIND] + unlisted[:MAX_WARNINGS_OF_A_KIND]
    hidden = len(unreadable) + len(unlisted) - len(shown)
    if hidden:
        shown.append(f"Run segue list to see {counted(hidden, 'more problem')}.")
    return shown
