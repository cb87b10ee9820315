"""Print a script that lets your shell complete Segue's commands, flags, tools and ids.

Add the line for your shell to its startup file:

  eval "$(segue completion bash)"
  eval "$(segue completion zsh)"
  segue completion fish | source
"""

import argparse
from itertools import pairwise

from segue.cli.catalog import COMMANDS
from segue.cli.output import Result
from segue.cli.parser import flags_of, innermost_parser, parser_of
from segue.conversation.labels import short_id
from segue.history.archive.store import Archive
from segue.history.listing import list_conversations
from segue.tools.registry import all_tools, tools_and_profiles

EXAMPLES = {"segue completion bash": "Print the script for bash"}
RECENT_IDS = 20  # offered when nothing has been typed yet

# Each script hands the words so far back to this command, so it never goes out of date.
SCRIPTS = {
    "bash": """_segue() {
    COMPREPLY=()
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
        segue completion bash --words "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null
    )
}
complete -o default -F _segue segue""",
    "zsh": """_segue() {
    local -a found=(${(f)"$(segue completion zsh --words "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    (( $#found )) && compadd -a found || _files
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _segue segue""",
    "fish": """function __segue
    set -l current (commandline -ct)
    segue completion fish --words (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c segue -f -k -a '(__segue)'
complete -c segue -l cwd -x -a '(__fish_complete_directories)'""",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue completion`. Only the scripts use --words."""
    parser.add_argument("shell", metavar="SHELL", choices=list(SCRIPTS), help="bash, zsh or fish")
    parser.add_argument("--words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> Result:
    """Return the shell's script or, with --words, the completions of the last word."""
    if args.words is None:
        script = SCRIPTS[args.shell]
        return Result({"script": script}, [script])
    *before, current = args.words or [""]
    matches = [word for word in _candidates(before, current) if word.startswith(current) and _is_safe(word)]
    return Result({"candidates": matches}, matches)


def _is_safe(word: str) -> bool:
    """Say whether a shell can insert the word unquoted. An id comes from a file's name, so it could hold anything."""
    return word.replace("-", "").replace("_", "").isalnum()


def _candidates(before: list[str], current: str) -> list[str]:
    """Return the words that may follow the words `before`. `current` is the word being typed."""
    if not before:
        return list(COMMANDS)
    command, *arguments = before
    if command not in COMMANDS:
        return []

    parser, arguments = innermost_parser(parser_of(command), arguments)
    flags = flags_of(parser)
    flags_with_value = {flag for flag, argument in flags.items() if argument.nargs != 0}
    if before[-1] in flags_with_value:
        return _values(flags[before[-1]], current)
    if current.startswith("-"):
        return [flag for flag in flags if flag.startswith("--")]

    remaining = [argument for argument in parser._actions if not argument.option_strings]
    for previous, word in pairwise([command, *arguments]):
        if not word.startswith("-") and previous not in flags_with_value:
            remaining = remaining[1:]
    return _values(remaining[0], current) if remaining else []


def _values(argument: argparse.Action, current: str) -> list[str]:
    """Return the values that an argument can take. Its name in the help says which kind they are."""
    if argument.metavar == "TOOL":
        return list(all_tools() | tools_and_profiles())
    if argument.metavar == "ID":
        listing = list_conversations(limit=0 if current else RECENT_IDS)
        return [_id_to_offer(conversation.id, current) for conversation in listing.conversations]
    if argument.metavar == "ENTRY":
        return [_id_to_offer(ref.id, current) for ref in Archive().store.scan([])]
    return [str(choice) for choice in argument.choices or ()]


def _id_to_offer(id: str, current: str) -> str:
    """Return the full id if the person is typing its start, or else the short id that lists show."""
    if current and id.startswith(current):
        return id
    return short_id(id)
