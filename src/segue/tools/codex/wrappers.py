"""Remove what Codex's desktop app and editor extension put around a prompt, and their markup in a reply.

An app sends its context and the person's request as one text:

    # Files mentioned by the user:

    ## prices.csv: /home/dev/prices.csv

    ## My request:
    Import this
"""

import re

from segue.conversation.model import Context, Part, Text
from segue.core.coerce import as_text, dicts
from segue.core.jsonl import loads
from segue.tools.prompts import attached
from segue.tools.reader import user_parts

APP_TAGS = frozenset(
    "in-app-browser-context external_codex_apps_open_page system_notification system_instruction"
    " model_catalog_change".split()
)
REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
AMBIENT_HEADINGS = ("# Context from my IDE setup", "# In app browser")  # what merely happened to be open
FILE_HEADINGS = ("# Files mentioned by the user", "# Files pasted by the user")
CHOSEN_HEADINGS = (  # what the person selected or commented on
    "# Diff comments:",
    "# Browser comments:",
    "# Review findings:",
    "# Response annotations:",
    "# Selected text:",
    "## Referenced ChatGPT conversation",
)
HEADINGS = (*AMBIENT_HEADINGS, *FILE_HEADINGS, *CHOSEN_HEADINGS)
SECTION_START = re.compile(f"^(?={'|'.join(HEADINGS)})", re.MULTILINE)
ANSWERS_OPENING = "<send_user_message_question_reply>"
ANSWERS_CLOSING = "</send_user_message_question_reply>"

MEMORY_CITATION_OPENING = "<oai-mem-citation>"
MEMORY_CITATION_CLOSING = "</oai-mem-citation>"
INLINE_CITATION = re.compile(r' ?(?:\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201|:codex-annotation\{index="\d+"\})')
# A line that tells the app to show a button or a badge. `::code-comment` holds a review's finding, so it stays.
DIRECTIVE = re.compile(r"::(?:git-[a-z-]+|archive(?:-thread)?)\{.*\}\s*")
DIRECTIVE_URL = re.compile(r'\burl="([^"]+)"')


def prompt_parts(text: str, injected: frozenset[str]) -> list[Part]:
    """Split a prompt into the app's context, what the person attached, and what the person typed.

    `injected` holds the names of the tags that Codex itself puts first.
    """
    parts = user_parts(text, injected | APP_TAGS)
    if not parts or not isinstance(parts[-1], Text):
        return parts
    rest = parts[-1].text.strip()
    follows_tags = len(parts) > 1
    if answers := _answers(rest):
        return [*parts[:-1], *answers]
    is_wrapped = rest.startswith(HEADINGS) or (follows_tags and REQUEST_HEADING.match(rest))
    headings = list(REQUEST_HEADING.finditer(rest)) if is_wrapped else []
    if not headings:
        return parts

    heading = headings[-1]  # as Codex does, because a selection above may quote the heading
    context = _context_parts(rest[: heading.start()])
    request = rest[heading.end() :].strip()
    if request:
        return [*parts[:-1], *context, Text(request)]
    # With nothing typed, the pasted file or the comments are the request.
    return [*parts[:-1], *(Text(part.text) if part.is_output else part for part in context)]


def reply_text(text: str) -> str:
    """Return a reply as Codex shows it: without citations, and without directives to the app."""
    shown = text
    if shown.rstrip().endswith(MEMORY_CITATION_CLOSING) and MEMORY_CITATION_OPENING in shown:
        shown = shown.rpartition(MEMORY_CITATION_OPENING)[0]
    if "\ue200" in shown or ":codex-annotation" in shown:
        shown = INLINE_CITATION.sub("", shown)
    if "::" in shown:
        shown = _without_directives(shown)
    return text if shown == text else shown.rstrip()


def _context_parts(text: str) -> list[Context]:
    """Turn the sections above the request into parts. Copies keep what the person chose, and not the rest."""
    parts = []
    for section in SECTION_START.split(text):
        if section.startswith(FILE_HEADINGS):
            entries = [line for line in section.splitlines() if line.startswith("## ")]
            parts += [attached(entry.rpartition(": ")[2].strip()) for entry in entries]
        elif section.strip():
            parts.append(Context(section.strip(), is_output=section.startswith(CHOSEN_HEADINGS)))
    return parts


def _answers(text: str) -> list[Part]:
    """Return the questions that the agent asked in the app, each followed by the person's answer."""
    if not (text.startswith(ANSWERS_OPENING) and text.endswith(ANSWERS_CLOSING)):
        return []
    listed = loads(text.removeprefix(ANSWERS_OPENING).removesuffix(ANSWERS_CLOSING))
    parts: list[Part] = []
    for entry in dicts(listed):
        if answer := as_text(entry.get("answer")):
            parts.append(Context(f"Question: {as_text(entry.get('question'))}", is_output=True))
            parts.append(Text(answer))
    return parts


def _without_directives(text: str) -> str:
    """Remove the directives outside code blocks. A pull request's address stays, unless the reply also gives it."""
    lines = []
    is_code = False
    for line in text.split("\n"):
        if line.lstrip().startswith("```"):
            is_code = not is_code
        if is_code or not DIRECTIVE.fullmatch(line):
            lines.append(line)
        elif (url := DIRECTIVE_URL.search(line)) and text.count(url[1]) == 1:
            lines.append(url[1])
    return "\n".join(lines)
