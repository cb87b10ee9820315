"""A `permissionRequest` hook that grants a command if it starts with one of this script's arguments.

Copilot's own rules match only the program's name, so they could allow `sh check.sh` only by allowing all of `sh`.
This file runs as a script without site packages, so it imports only the standard library.
"""

import json
import re
import sys
from collections.abc import Iterable

SAFE_ARGUMENTS = r"( [^;&|<>()$`\n]*)?"  # nothing that could start another command or write a file
OUTPUT_TRIMMING = r"( 2>&1)?( \| (head|tail)( -n)?( -?\d+)?)?"


def is_granted(command: str, allowed: Iterable[str]) -> bool:
    """Say whether a command is an allowed one, followed at most by plain arguments and `| head` or `| tail`."""
    for prefix in allowed:
        pattern = re.escape(prefix) + SAFE_ARGUMENTS + OUTPUT_TRIMMING
        if prefix and re.fullmatch(pattern, command.strip()):
            return True
    return False


if __name__ == "__main__":
    request = json.load(sys.stdin.buffer)
    if request.get("toolName") == "bash" and is_granted(request["toolInput"]["command"], sys.argv[1:]):
        sys.stdout.write(json.dumps({"behavior": "allow"}))
