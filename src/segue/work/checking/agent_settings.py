"""Recognise the files in which any tool keeps a project's hooks, servers and instructions."""

import re

from segue.tools.registry import all_tools


def agent_settings_pattern() -> re.Pattern[str]:
    """Return a pattern for those files' paths in a repository. Every hidden file and folder counts too."""
    settings_files = {"segue.toml"}
    instruction_names: set[str] = set()
    for tool in all_tools().values():
        settings_files.update(tool.wiring.root_settings)
        for alternatives in tool.instructions.project_files:
            instruction_names.update(path.partition(".")[0] for path in alternatives if path.endswith(".md"))
    instruction_names.discard("")  # a hidden path

    hidden = r"\."
    instructions = [rf"{re.escape(name)}[\w.]*\.md$" for name in sorted(instruction_names)]  # as in CLAUDE.local.md
    settings = [f"{re.escape(name)}$" for name in sorted(settings_files)]
    any_name = "|".join([hidden, *instructions, *settings])
    return re.compile(f"(^|/)({any_name})", re.IGNORECASE)
