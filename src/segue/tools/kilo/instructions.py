"""The instruction files that Kilo loads, which are named like OpenCode's."""

from segue.tools.opencode.instructions import OpenCodeInstructions

INSTRUCTIONS = OpenCodeInstructions
