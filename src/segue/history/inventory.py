"""List the tools that are installed, and what Segue can do with each."""

from typing import NamedTuple

from segue.tools.registry import tools_and_profiles


class ToolInfo(NamedTuple):
    """One tool, and what Segue can do with it. `verified` says that the real tool has resumed Segue's copies."""

    name: str
    label: str
    installed: bool
    program: str | None
    store: str
    read: bool
    write: bool
    verified: bool


def list_tools() -> list[ToolInfo]:
    """List every tool that Segue knows. A tool counts as installed if its program or its store exists."""
    return [
        ToolInfo(
            name=tool.name,
            label=tool.label,
            installed=tool.is_installed(),
            program=tool.program_path(),
            store=str(tool.store.root),
            read=True,
            write=tool.writing != "none",
            verified=tool.writing == "verified",
        )
        for tool in tools_and_profiles().values()
    ]
