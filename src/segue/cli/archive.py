"""Keep conversations in a git repository, for yourself or for a team."""

import argparse
import shlex

from segue.cli import archive_auto, options
from segue.cli.copy_report import copy_result
from segue.cli.output import Result, can_prompt, progress, table
from segue.cli.push_report import confirmation, push_result, removal_notice
from segue.conversation.labels import age, short_id
from segue.core.errors import SegueError
from segue.core.wording import counted
from segue.history.archive.auto.trigger import is_on
from segue.history.archive.pulling import archive_list, archive_pull
from segue.history.archive.pushing import archive_push
from segue.history.archive.restoring import archive_restore
from segue.history.archive.setup import archive_init
from segue.history.archive.teamai import archive_import
from segue.history.archive.unpacking import Changes, Skipped
from segue.history.team.publishing import archive_publish

EXAMPLES = {
    "segue archive init git@example.com:acme/chats.git": "Use your team's repository as the archive",
    "segue archive push --all --here": "Archive this workspace's conversations",
    "segue archive auto on": "Archive each conversation when it ends",
    "segue archive pull": "Fetch what your teammates archived",
    "segue archive publish": "Bring the team index up to date, from the archive's CI",
    "segue archive list --repo acme/shop": "List one repository's archived conversations",
    "segue archive restore 3f2a91c0": "Copy an archived conversation back into its own tool",
    "segue archive import ~/team-repo --dry-run": "Preview an import from TeamAI",
}
AUTHOR_WIDTH = 20

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue archive`."""
    actions = options.Actions(parser)
    init = actions.add("init", _init, "use a git repository as your archive")
    init.add_argument("url", metavar="URL", nargs="?", help="the repository (default: a private one on this machine)")

    push = actions.add("push", _push, "add conversations to the archive, without their secrets")
    options.add_id_or_all(push, "archive every conversation on this machine")
    push.add_argument("--tool", metavar="TOOL", help="only this tool's conversations")
    push.add_argument("--here", action="store_true", help="with --all: only this workspace's conversations")
    _add_push_options(push)

    archive_auto.add_action(actions)
    actions.add("pull", _pull, "fetch other people's conversations, for list, search, show and the picker")

    actions.add("publish", _publish, "load the archive into the team's shared index, for search --team")

    listing = actions.add("list", _list, "list the archive's conversations, newest first")
    listing.add_argument("--author", metavar="AUTHOR", help="only this author's conversations")
    listing.add_argument("--repo", metavar="REPO", help="only this repository's conversations")

    restore = actions.add("restore", _restore, "copy an archived conversation into a tool, in your own clone")
    restore.add_argument("id", metavar="ENTRY", help=f"an archive entry, {options.ID_HELP}")
    restore.add_argument("--to", metavar="TOOL", help="the tool to copy into (default: the conversation's own)")
    restore.add_argument("--cwd", metavar="DIR", help="the copy's workspace, as a full path")
    options.add_repeat_options(restore)

    importing = actions.add("import", _import, "add the conversations of a TeamAI archive")
    importing.add_argument("path", metavar="PATH", help="a checkout of the team's repository")
    _add_push_options(importing)


def _add_push_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-scrub", action="store_true", help="keep secrets, email addresses and home folders")
    parser.add_argument("--yes", action="store_true", help="push to the remote without asking")
    parser.add_argument("--dry-run", action="store_true", help="show the preview, and write nothing")


def _init(args: argparse.Namespace) -> Result:
    archive = archive_init(args.url, may_prompt=can_prompt(args))
    place = archive.url or "private, on this machine"
    lines = [f"Your archive is {place}, with {counted(archive.entries, 'conversation')}."]
    if archive.suggested:
        lines.append(f"This repository suggests a shared one: segue archive init {shlex.quote(archive.suggested)}")
    lines.append("Next: segue archive auto on, or segue archive push --all --here")
    warnings = _skip_warnings(archive.skipped)
    if archive.url and is_on():
        warnings.append("Automatic archiving now skips each project until you approve it for this remote.")
    return Result(archive, lines, warnings)


def _push(args: argparse.Namespace) -> Result:
    if args.here and not args.all:
        raise SegueError("usage", "--here goes with --all.", "Leave out --here.")
    with progress("Packing") as advance:
        push = archive_push(
            args.id,
            tool=args.tool,
            cwd="." if args.here else None,
            scrub=not args.no_scrub,
            dry_run=args.dry_run,
            confirm=confirmation(args),
            progress=advance,
            may_prompt=can_prompt(args),
        )
    return push_result(push)


def _import(args: argparse.Namespace) -> Result:
    with progress("Packing") as advance:
        push = archive_import(
            args.path,
            scrub=not args.no_scrub,
            dry_run=args.dry_run,
            confirm=confirmation(args),
            progress=advance,
            may_prompt=can_prompt(args),
        )
    return push_result(push)


def _pull(args: argparse.Namespace) -> Result:
    changes = archive_pull(may_prompt=can_prompt(args))
    lines = [_summary(changes)]
    if changes.removed:
        lines.append(removal_notice(changes.removed))
    return Result(changes, lines, _skip_warnings(changes.skipped))


def _publish(args: argparse.Namespace) -> Result:
    with progress("Publishing") as advance:
        changes = archive_publish(may_prompt=can_prompt(args), progress=advance)
    return Result(changes, [_summary(changes)], _skip_warnings(changes.skipped))


def _list(args: argparse.Namespace) -> Result:
    entries = archive_list(author=args.author, repo=args.repo)
    rows = [("ID", "TOOL", "AGE", "AUTHOR", "REPOSITORY", "TITLE")]
    for entry in entries:
        author = (entry.author or "")[:AUTHOR_WIDTH]
        repository = entry.repository or "-"
        rows.append((short_id(entry.id), entry.tool, age(entry.updated_at), author, repository, entry.title))
    return Result({"conversations": entries}, table(rows) if entries else ["No conversations."])


def _restore(args: argparse.Namespace) -> Result:
    return copy_result(archive_restore(args.id, args.to, cwd=args.cwd, dry_run=args.dry_run, refresh=args.refresh))


def _summary(changes: Changes) -> str:
    return f"{changes.added} new, {changes.updated} updated, {changes.removed} removed; {changes.entries} in all."


def _skip_warnings(skipped: list[Skipped]) -> list[str]:
    return [f"Skipped {entry.path}: {entry.reason}." for entry in skipped]
