"""Install Segue in CodeBuddy IDE, as instructions for its agent."""

from pathlib import Path

from segue.tools.wiring import Instructions


class CodeBuddyIdeWiring(Instructions):
    """Adds Segue's instructions to a file that the agent reads. No hooks are installed."""

    def user_file(self) -> Path:
        """Return the instructions file that applies to every project."""
        return Path.home() / ".codebuddy/CODEBUDDY.md"


WIRING = CodeBuddyIdeWiring
