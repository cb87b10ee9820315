"""The entry point. A command is a module with `configure(parser)` and `run(args)`."""

import argparse
import os
import sys
from importlib import import_module
from itertools import starmap
from types import ModuleType
from typing import NoReturn

from segue.cli import output
from segue.core.errors import SegueError, cause, suggestion

GROUPS = {
    "Conversations": {
        "to": "carry this workspace's conversation on in another tool",
        "list": "list conversations, newest first",
        "search": "search every conversation, tool output included",
        "show": "print a conversation",
        "copy": "copy a conversation into another tool's store",
        "rollback": "remove a copy that Segue made",
        "archive": "keep and share conversations in a git repository",
        "demo": "copy a sample conversation inside a throwaway home",
    },
    "Setting up": {
        "init": "write this repository's segue.toml",
        "install": "wire hooks, skills and the MCP server into the tools",
        "uninstall": "take them out again",
        "doctor": "check the set-up, and say how to mend it",
        "tools": "show the tools, their stores, and what Segue can do with each",
        "index": "show the state of the search index",
        "completion": "print a completion script for bash, zsh or fish",
    },
    "Between agents": {
        "send": "leave a message for another agent",
        "inbox": "read an agent's messages",
        "checkpoint": "save uncommitted work and tell the others where it stands",
        "status": "show the lease, the run, the agents, unread mail and open pull requests",
    },
    "A session": {
        "session": "lead the work in this working copy, under a lease",
        "survey": "report where the repository, its issues and its plans stand",
        "plan": "write a plan's skeleton, check a plan, or file a document's issues",
        "go": "run a plan of tasks, or take up a stopped run",
        "task": "do a plan's task yourself, under the same scope, gate and review",
        "close": "gate, commit and push a session's work, and bring the tracker up to date",
        "next": "print the session's one next step",
    },
    "Building and checking": {
        "run": "have agents build, check and review a task, failing over at a usage limit",
        "gate": "run this repository's checks",
        "review": "get an independent verdict on a commit or a pull request",
        "merge-check": "decide whether a pull request has the verdicts that it needs",
        "discover": "find forgotten TODOs, leftovers, secrets and stale things",
        "learn": "keep what was learnt about this repository, for later builders",
        "stats": "count sessions, tasks, failovers and tokens",
        "guard": "say whether the guard would let a shell command run",
    },
    "Other services": {
        "tracker": "read and update Jira",
        "remote": "dispatch a job to a remote agent, and follow it",
        "context": "give builders and reviewers private evidence about a work item",
    },
    "Run by the tools": {
        "hook": "handle a tool's event",
        "mcp": "serve Segue to an agent over MCP",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
ALIASES = {"migrate": "copy"}
OWN_PROTOCOL = ("hook", "mcp")


class Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=120)  # asking the terminal would import shutil, for every command


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SegueError("usage", message, f"Run {self.prog} --help.")


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    as_json = "--json" in (words[: words.index("--")] if "--" in words else words)
    output.prepare_streams()
    try:
        result = _run(words)
        output.show(result, as_json)
        return result.status
    except SegueError as error:
        output.show_error(error, as_json)
        return 2 if error.code == "usage" else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `segue show | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        output.show_error(SegueError("os_error", cause(error), "Check the disk, permissions and folder."), as_json)
        return 1


def parser_of(name: str) -> Parser:
    module = _module(name)
    # No abbreviated flags: one that works today would break when a later flag begins the same.
    parser = Parser(prog=f"segue {name}", description=module.__doc__, allow_abbrev=False, formatter_class=Formatter)
    module.configure(parser)
    if name not in OWN_PROTOCOL:
        output.add_json_flag(parser)
    return parser


def _module(name: str) -> ModuleType:
    return import_module(f"segue.cli.{name.replace('-', '_')}")


def _run(words: list[str]) -> output.Result:
    if words[:1] == ["--json"]:
        words = [*words[1:2], "--json", *words[2:]] if words[1:] else []
    if words[:1] == ["help"] and words[1:] and not words[1].startswith("-"):
        words = [*words[1:], "--help"]
    name = ALIASES.get(words[0], words[0]) if words else "--help"
    if name in ("-h", "--help", "help"):
        return output.Result(COMMANDS, _help())
    if name == "--version":
        from importlib.metadata import version

        return output.Result({"version": version("segue")}, [f"segue {version('segue')}"])
    if name in OWN_PROTOCOL and "--json" in words:
        raise SegueError("usage", f"{name} speaks its own protocol.", "Leave out --json.")
    if name not in COMMANDS:
        raise SegueError("usage", f"{name} is not a command.", suggestion(name, list(COMMANDS)))
    parser = parser_of(name)
    args, rest = parser.parse_known_args(words[1:])
    if hasattr(args, "query") and not (args.query and any(word.startswith("--") for word in rest)):
        args.query += rest  # a query may look like a flag, or go on after one
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    result: output.Result = _module(name).run(args)
    return result


def _help() -> list[str]:
    return [
        "usage: segue COMMAND [--json] ...\n",
        "Stop in one coding agent and carry on in another, with the whole conversation.",
        *(
            line
            for title, group in GROUPS.items()
            for line in (f"\n{title}", *starmap("  {:<13}{}".format, group.items()))
        ),
        "\nWith no command, in a terminal, segue opens a picker that searches as you type.",
        "Run segue COMMAND --help for more, or segue --version.",
    ]
