"""Connect Segue to Grok Build, whose hooks have Claude Code's events, payloads and replies."""

from collections.abc import Iterator

from segue.tools.edits import Edit
from segue.tools.plugin import CLAUDE_SKILLS, SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, Setup, Wiring


class GrokWiring(Wiring):
    """Grok Build's hooks, skills and MCP server."""

    heard = ("after_call",)  # it drops the replies to the start and to a prompt
    shell_calls = ("run_terminal_command", "monitor")
    write_calls = ("write", "search_replace")
    forms = Forms(agents="", shared_skills=(SHARED_SKILLS, CLAUDE_SKILLS))
    project_folder = ".grok"

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the hooks and the MCP server to install."""
        folder = self.folder(setup)
        yield from self.hooks(folder / "hooks/segue.json", setup)
        yield self.server(folder / "config.toml", setup, key="mcp_servers", tool_timeout_sec=STEP_TIMEOUT)

    def left_to_do(self, setup: Setup) -> list[str]:
        """Tell the user about the approval that follows an install into a project."""
        if setup.project:
            return ["Grok Build runs a project's hooks only once you have typed /hooks-trust there."]
        return []


WIRING = GrokWiring
