"""Remove what Claude Code, its editor extensions and desktop apps put around the words that the person typed."""

import re

from segue.conversation.model import Context, Part, Text
from segue.tools.prompts import typed_command
from segue.tools.reader import user_parts

BUILT_IN_COMMAND = re.compile(
    r"\s*<command-name>/?(?P<name>[^<]*)</command-name>\s*"
    r"(?:<command-message>[^<]*</command-message>\s*)?"
    r"<command-args>(?P<arguments>.*)</command-args>",
    re.DOTALL,
)
# The built-in commands that send their argument to the model, each with the arguments that only change a setting.
REQUEST_COMMANDS = {
    "goal": ("", "clear", "stop", "off", "reset", "none", "cancel"),
    "plan": ("", "open"),
}
APP_TAGS = frozenset({"system_instruction", "system-instruction", "browser_instruction", "bash-exit-code"})
BROWSER_TAB = '<browser tabGroupId="'
TERMINAL = '<terminal name="'  # a terminal's output, which the person attached in the editor
PASTE_OPENING = re.compile(r'<pasted_content id="(?P<id>\w+)"[^<>\n]*>\n?')
PASTE_CLOSING = re.compile(r'\n?</pasted_content id="(?P<id>\w+)">')


def built_in_request(text: str) -> Text | None:
    """Return the request in a built-in command. Most commands hold none."""
    command = BUILT_IN_COMMAND.match(text)
    if not command or command["name"] not in REQUEST_COMMANDS:
        return None
    changes_setting = command["arguments"].strip().lower() in REQUEST_COMMANDS[command["name"]]
    return None if changes_setting else typed_command(command["name"], command["arguments"])


def unwrapped(part: Part) -> list[Part]:
    """Split a prompt's text into what an app put first, and the person's words without the tags around a paste."""
    if not isinstance(part, Text):
        return [part]
    tags = APP_TAGS
    if part.text.startswith((BROWSER_TAB, TERMINAL)):
        tags |= {"browser", "terminal"}
    parts: list[Part] = []
    for piece in user_parts(part.text, tags):
        if isinstance(piece, Text):
            parts.append(Text(_without_paste_tags(piece.text)))
        elif isinstance(piece, Context):
            parts.append(Context(piece.text, is_output=piece.text.startswith(TERMINAL)))
    return parts


def _without_paste_tags(text: str) -> str:
    """Remove each pair of paste tags. A tag with no partner stays, since the person is only mentioning it."""
    paired_ids = set(PASTE_OPENING.findall(text)) & set(PASTE_CLOSING.findall(text))
    if not paired_ids:
        return text

    def removed_if_paired(tag: re.Match[str]) -> str:
        return "" if tag["id"] in paired_ids else tag[0]

    text = PASTE_OPENING.sub(removed_if_paired, text)
    return PASTE_CLOSING.sub(removed_if_paired, text).strip("\n")
