"""OpenCode 1. It refuses a database that version 2 made, so the two cannot share a home."""

from segue.tools.opencode.driver import OpenCode1Driver
from tests.rig.clis import opencode


class Driver(OpenCode1Driver, opencode.Driver):
    path_name = "filePath"
