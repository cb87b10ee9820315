"""A `PreToolUse` hook that refuses what a builder may not do. Its arguments are the allowed commands.

Grok Build's own rules would stop such a call too, but by ending the whole turn. After a hook's refusal it goes on.
"""

import json
import sys
from collections.abc import Sequence
from typing import Any

from segue.core.coerce import as_dict, as_text
from segue.tools.copilot.approval import is_granted

OTHER_CALLS = (
    "read_file",
    "grep",
    "list_dir",
    "write",
    "search_replace",
    "todo_write",
    "get_command_or_subagent_output",
    "kill_command_or_subagent",
)


def reason_to_refuse(request: dict[str, Any], commands: Sequence[str]) -> str | None:
    """Return why the call in a hook's payload is refused, or None if it may go ahead."""
    call = request.get("tool_name")
    if call in OTHER_CALLS:
        return None
    command = as_text(as_dict(request.get("tool_input")).get("command"))
    if call == "run_terminal_command" and is_granted(command, commands):
        return None
    listed = ", ".join(commands) or "none"
    return f"You may only read and edit files, and run these commands with plain arguments: {listed}"


if __name__ == "__main__":
    if reason := reason_to_refuse(json.load(sys.stdin.buffer), sys.argv[1:]):
        sys.stdout.write(json.dumps({"decision": "deny", "reason": reason}))
