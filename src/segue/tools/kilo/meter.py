"""Read Kilo's requests, which are counted like OpenCode's."""

from segue.tools.opencode.meter import OpenCodeMeter

METER = OpenCodeMeter
