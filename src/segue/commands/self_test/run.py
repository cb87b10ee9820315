"""Choose the tools, test each in a sandbox of its own, and remember the results."""

import glob
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from segue.commands.self_test.outcome import Skip, ToolTest
from segue.commands.self_test.passes import remember
from segue.commands.self_test.programs import installation_of, real_program
from segue.commands.self_test.report import bug_report, shareable
from segue.commands.self_test.sandbox import run_worker, this_platform
from segue.commands.self_test.stage import build_stage, python_folders
from segue.core.leftovers import scratch_folder
from segue.tools.registry import all_tools, tool_named
from segue.tools.tool import Tool


class SelfTest(NamedTuple):
    """The result of `selftest`. `ok` is false if any tool failed. `report` is text for a bug report."""

    ok: bool
    tools: list[ToolTest]
    report: str


def selftest(tools: Sequence[str] = (), *, progress: Callable[[int, int], None] | None = None) -> SelfTest:
    """Test that Segue can read and write the installed version of each tool. By default, test every installed tool.

    Each tool runs in a sandbox, with a throwaway home and a scripted model, so the test spends no tokens.
    A tool that cannot be kept from the real store, settings and sign-in is skipped.
    `progress` is called with the number of tools done, and the total.
    """
    chosen = _chosen(tools)
    tests: list[ToolTest] = []
    for tool in chosen:
        if progress:
            progress(len(tests), len(chosen))
        test = _test(tool)
        tests.append(test)
        if test.version and test.version != "unknown":
            with suppress(OSError):  # at worst, doctor suggests the self-test again
                remember(tool.name, test.version, passed=test.status == "passed")
    if progress:
        progress(len(tests), len(chosen))
    is_ok = all(test.status != "failed" for test in tests)
    return SelfTest(ok=is_ok, tools=tests, report=bug_report(tests))


def _chosen(names: Sequence[str]) -> list[Tool]:
    """Return each named tool once, or else every installed tool. A profile stands for its tool."""
    tools = all_tools()
    if not names:
        return [tool for tool in tools.values() if tool.is_installed()]
    base_names = [tool_named(name).base_name for name in names]
    return [tools[name] for name in dict.fromkeys(base_names)]


def _test(tool: Tool) -> ToolTest:
    """Test one tool, and take the private paths out of the reason for a failure or a skip."""
    labels = _labelled(python_folders(), "<python>")
    try:
        _require_testable(tool)
        shared_folders = this_platform().SHARED_FOLDERS
        programs = _programs(tool)
        for name, program in programs.items():
            labels |= _labelled(installation_of(program), f"<{name}>")
        with scratch_folder("segue-") as scratch:
            folder = scratch.resolve() / "test"
            labels |= _labelled([scratch], "<scratch>")
            test = run_worker(tool.name, build_stage(folder, programs, shared_folders))
    except Skip as skip:
        test = ToolTest(tool.name, "skipped", reason=str(skip))
    reason = shareable(test.reason, labels) if test.reason else None
    return replace(test, tested=tool.tested, reason=reason)


def _labelled(paths: list[Path], label: str) -> dict[Path, str]:
    """Return the label that stands for each path in the report. A program may print a path with its links resolved."""
    real_paths = [path.resolve() for path in paths]
    return dict.fromkeys([*paths, *real_paths], label)


def _require_testable(tool: Tool) -> None:
    """Raise Skip unless the tool can use the scripted model, and has no settings that would overrule the test's."""
    if not tool.has_driver():
        raise Skip("Segue cannot run this tool against a scripted model")
    for pattern in tool.driver_class.system_settings:
        if glob.glob(pattern, recursive=True):
            raise Skip(f"it has system-wide settings, which could overrule the test's own: {pattern}")


def _programs(tool: Tool) -> dict[str, Path]:
    """Return the real programs that the test runs, by their commands' names. Raises Skip if the tool has none."""
    name = str(tool.program)
    program = real_program(name)
    if not program:
        raise Skip(f"{name} is not on the PATH")
    programs = {name: program}
    for helper in (tool.driver_class.interpreter, "git", "bash"):
        with suppress(Skip):  # the tool may not need this helper
            if helper_program := real_program(helper):
                programs[helper] = helper_program
    return programs
