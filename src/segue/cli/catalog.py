"""The list of commands, as `segue --help` shows it."""

from importlib import import_module
from types import ModuleType

GROUPS = {
    "Switch agents": {
        "open": "work in a tool, and switch to the next one at a usage limit",
        "to": "continue this workspace's conversation in another tool",
        "resume": "reopen a thread in the tool that it is now in",
        "repair": "make a working copy of a conversation that will not resume",
        "copy": "copy conversations into another tool, without opening it",
        "rollback": "remove a copy that Segue made",
        "prune": "remove superseded copies, and keep their turns searchable",
        "demo": "see a switch at a usage limit, with no agent installed",
    },
    "Find conversations": {
        "search": "search every conversation, including tool output",
        "list": "list conversations, newest first",
        "show": "print or export a conversation",
        "board": "see threads, usage, runs and blame in a browser",
        "moved": "bring conversations along after a project's folder has moved",
        "blame": "trace a line or a commit to the conversation that wrote it",
        "archive": "keep and share conversations in a git repository",
    },
    "Quota and cost": {
        "quota": "show how much of each tool's allowance is used",
        "usage": "show tokens and cost across all tools",
        "statusline": "save Claude Code's quota, as its status line",
    },
    "Run tasks": {
        "run": "have agents build, check and review one task",
        "go": "run a plan of tasks, or resume a stopped run",
        "runs": "list runs; follow, open or drop one",
        "status": "show the run, the agents, unread mail and pull requests",
        "plan": "write or check a plan, or file a document's issues",
        "task": "do one of a plan's tasks yourself",
        "gate": "run this repository's tests, linter and type checker",
        "review": "have another agent review a commit or a pull request",
    },
    "Lead a session": {
        "session": "start a session, or manage its lease",
        "survey": "report on the repository, its issues and its plans",
        "next": "print the session's next step",
        "close": "check, commit and push the session's work",
        "merge-check": "check that a pull request has the reviews it needs",
        "discover": "find forgotten TODOs, debug code, secrets and stale work",
        "learn": "record lessons about this repository for later builders",
        "stats": "count sessions, tasks, failovers and tokens",
    },
    "Between agents": {
        "send": "leave a message for another agent",
        "inbox": "read an agent's messages",
        "checkpoint": "save uncommitted work and tell the other agents about it",
        "guard": "check whether the guard would allow a shell command",
    },
    "Integrations": {
        "tracker": "read and update Jira issues",
        "remote": "send a job to a remote agent, and follow it",
        "context": "give agents private background on a work item",
    },
    "Set up": {
        "init": "write this repository's segue.toml",
        "install": "add Segue's hooks, skills and MCP server to your tools",
        "uninstall": "remove what install added",
        "doctor": "check the setup, and say how to fix it",
        "selftest": "test the installed tools' versions, without spending tokens",
        "tools": "list the supported tools and their stores",
        "index": "show or rebuild the search index",
        "completion": "print a completion script for bash, zsh or fish",
    },
    "Called by agents": {
        "hook": "handle an event from a tool",
        "mcp": "serve Segue to an agent over MCP",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
ALIASES = {"migrate": "copy"}

# These commands speak a protocol of their own on stdout, so they have no --json.
OWN_PROTOCOL = ("hook", "mcp")


def module_of(command: str) -> ModuleType:
    """Import and return the module that implements a command."""
    return import_module(f"segue.cli.{command.replace('-', '_')}")
