"""The instruction files that Grok Build loads."""

from segue.tools.instructions import Instructions

NAMES = ("Agents.md", "Claude.md", "CLAUDE.md", "AGENT.md", "AGENTS.md")


class GrokInstructions(Instructions):
    """Grok Build loads every file of these names, and its folders of rules."""

    project_files = (*((name,) for name in NAMES), (".grok/rules/*.md",))
    personal_files = (("AGENTS.md",), ("rules/*.md",))
    loads_on_resume = False  # they are part of a conversation's first message


INSTRUCTIONS = GrokInstructions
