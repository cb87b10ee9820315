"""Watch Kilo's screen for a usage limit, with the plugin that watches OpenCode."""

from segue.tools.opencode.watch import OpenCodeWatch

WATCH = OpenCodeWatch
