"""What is recorded of Kilo."""

from tests.rig.scenarios import opencode, opencode1

SCENARIOS = [opencode1.work]
STORE = [".local/share/kilo/kilo.db"]
TABLES = ["session", "message", "part"]
trim = opencode.trim
