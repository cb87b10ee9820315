"""Word the results for a bug report, without private data."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from segue.commands.self_test.outcome import ToolTest
from segue.conversation.secrets import Redactor
from segue.core.terminal import inert, one_line

KEPT_START = 120  # characters of a long reason
KEPT_END = 360  # a program says last what went wrong


def shareable(reason: str, labels: Mapping[Path, str]) -> str:
    """Shorten a reason to one line, without secrets, the machine's name, or the paths in `labels`."""
    text = inert(reason)
    labels = {**labels, Path.home(): "~", Path.home().resolve(): "~"}
    labels.pop(Path("/"), None)
    for path in sorted(labels, key=lambda path: len(path.parts), reverse=True):
        text = re.sub(rf"(?<![\w.-]){re.escape(str(path))}(?![\w-])", labels[path], text)
    if machine_name := platform.node():
        text = re.sub(rf"(?<![\w.-]){re.escape(machine_name)}(?![\w-])", "<machine>", text)
    text = one_line(Redactor(os.environ, personal=True).text(text))
    if len(text) <= KEPT_START + KEPT_END:
        return text
    return f"{text[:KEPT_START]} … {text[-KEPT_END:]}"


def bug_report(tests: Sequence[ToolTest]) -> str:
    """Return the versions, the platform and each result, as text to paste into a bug report."""
    system = f"{platform.system()} {platform.machine()}"
    lines = [f"Segue {version('segue')}, Python {platform.python_version()}, {system}"]
    for test in tests:
        name = f"{test.tool} {test.version}" if test.version else test.tool
        line = f"{name}: {test.status}"
        if test.step:
            line += f" at the {test.step} step"
        if test.reason:
            line += f": {test.reason}"
        lines.append(line)
    return "\n".join(lines)
