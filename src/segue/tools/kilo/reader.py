"""Read a Kilo conversation, which is in OpenCode 1's tables."""

from segue.tools.opencode.reader import OpenCodeReader

READER = OpenCodeReader
