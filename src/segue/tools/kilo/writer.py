"""Add a copy to Kilo, whose program imports OpenCode 1's documents."""

from segue.tools.opencode.writer import OpenCodeWriter

WRITER = OpenCodeWriter
