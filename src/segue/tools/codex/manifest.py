"""Keep Codex's plugin up to date with the tools' environment variables. `scripts/reference` runs this module.

Codex gives an MCP server only the variables that are listed, and a plugin's list is a plain file.
"""

import json
import textwrap

from segue.tools.plugin import PLUGIN
from segue.tools.registry import ENTRIES, plain_tool

MANIFEST = PLUGIN / ".codex-plugin/mcp.json"
END_OF_LIST = "\n      ]"
INDENT = " " * 8
LINE_LENGTH = 120


def missing_variables() -> list[str]:
    """Return the variables that a tool's store or host names, and that the plugin does not list."""
    needed: set[str] = set()
    for entry in ENTRIES:
        tool = plain_tool(entry.name)
        needed.update(tool.store.other_variables, tool.host.settings_variables)
        if tool.store.variable:
            needed.add(tool.store.variable)
    listed = json.loads(MANIFEST.read_bytes())["mcpServers"]["segue"]["env_vars"]
    return sorted(needed.difference(listed))


def add_missing_variables() -> None:
    """Append the missing variables to the plugin's list, and leave the rest of the file as it is."""
    names = ", ".join(map(json.dumps, missing_variables()))
    if not names:
        return
    lines = textwrap.fill(names, LINE_LENGTH, initial_indent=INDENT, subsequent_indent=INDENT)
    text = MANIFEST.read_text(encoding="utf-8")
    MANIFEST.write_text(text.replace(END_OF_LIST, f",\n{lines}{END_OF_LIST}"), encoding="utf-8")


if __name__ == "__main__":
    add_missing_variables()
