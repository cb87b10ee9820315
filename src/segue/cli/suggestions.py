"""Guess what a person meant by an unknown command, action or flag: first by meaning, then by spelling."""

from difflib import get_close_matches

from segue.cli.catalog import COMMANDS

# difflib's default of 0.6 takes "export" for "next".
MIN_SIMILARITY = 0.7

# Each command, action or flag, with the words that people try in its place.
# A word may stand on several lines. The first line whose name is valid at that place wins.
SYNONYMS = {
    "to": "switch continue resume handoff handover move transfer",
    "copy": "cp convert clone import",
    "rollback": "undo revert remove rm delete",
    "search": "find grep query recall",
    "list": "ls history log conversations sessions chats",
    "show": "export view cat print read dump get",
    "archive": "backup share sync",
    "archive push": "push",
    "archive pull": "pull",
    "run": "build exec do",
    "go --stop": "stop cancel kill",
    "status": "ps info state",
    "gate": "test lint check",
    "session start": "start begin",
    "close": "finish end commit ship",
    "send": "mail message tell",
    "inbox": "messages",
    "checkpoint": "save snapshot stash",
    "init": "setup config configure",
    "doctor": "diagnose health",
    "tools": "agents",
    "index": "reindex",
    "--version": "version -v",
    # Actions
    "new": "create init add",
    "add": "new create",
    "check": "validate verify",
    "start": "new begin",
    "done": "finish complete",
    "cancel": "stop kill",
    "dispatch": "start run send",
    "queue": "list ls",
    "push": "upload",
    "pull": "fetch download",
    # Flags and their values
    "--apply": "--yes -y --force --write",
    "--dry-run": "--preview -n",
    "--limit": "--max --count -n",
    "--tool": "--agent --from",
    "--cwd": "--dir --path --workspace",
    "--scrub": "--redact",
    "--with": "--participants --agents",
    "markdown": "md",
}


def closest(word: str, known: list[str]) -> str | None:
    """Return the name in `known` that `word` most likely stands for, or None if no name is close."""
    word = word.lower()
    for name, synonyms in SYNONYMS.items():
        # For a name such as "archive push", only the command has to be known.
        if word in synonyms.split() and name.split()[0] in known:
            return name

    # Compare without dashes, which would make any two short flags look alike.
    names = {name.lstrip("-"): name for name in known}
    matches = get_close_matches(word.lstrip("-"), names, n=1, cutoff=MIN_SIMILARITY)
    return names[matches[0]] if matches else None


def closest_flag(unknown_words: list[str], flags: list[str]) -> str | None:
    """Return the flag that the first unknown flag most likely stands for, or None."""
    for word in unknown_words:
        if word.startswith("-"):
            return closest(word.partition("=")[0], flags)
    return None


def command_hint(word: str) -> str:
    """Return the hint for an unknown command."""
    meant = closest(word, [*COMMANDS, "--help", "--version"])
    hint = "Run segue --help to see every command."
    return f"Did you mean {meant}? {hint}" if meant else hint
