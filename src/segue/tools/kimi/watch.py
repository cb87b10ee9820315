"""Watch Kimi Code's screen for a usage limit."""

from segue.tools.hook_watch import HookWatch


class KimiWatch(HookWatch):
    """Follows the conversation that the hooks report. A turn's end is stored only after the last retry."""

    conversation_flags = (*HookWatch.conversation_flags, "--session", "-S")

    def has_hooks(self, workspace: str) -> bool:
        """Say whether the user's settings have Segue's hook for a prompt."""
        try:
            return b" hook kimi UserPromptSubmit" in (self.tool.store.root / "config.toml").read_bytes()
        except OSError:
            return False


WATCH = KimiWatch
