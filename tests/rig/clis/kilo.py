"""Kilo, a fork of OpenCode 1."""

from segue.tools.kilo.driver import KiloDriver
from tests.rig.clis import opencode1


class Driver(KiloDriver, opencode1.Driver):
    is_slow = True
