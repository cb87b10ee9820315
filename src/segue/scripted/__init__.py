"""A scripted model on loopback, for `segue selftest` and for the tests. No other command imports this package."""

from typing import Any

Json = dict[str, Any]
