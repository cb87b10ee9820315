"""Write a handover as text for the next agent.

Each fact stands between tags such as `<segue-prompt>`, so that the agent can tell quoted text from Segue's own
sentences, and so that `inherit.py` can read the fact back. The tags are a stored format.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from segue.conversation import marks
from segue.conversation.handover.shares import fair_limit, fit_said, within
from segue.conversation.handover.state import Change, Handover, Rule
from segue.conversation.model import Text
from segue.conversation.shortening import text_size
from segue.core.coerce import well_formed
from segue.core.wording import counted

VERSION = 1
UNLIMITED = 10**9
SAID_WEIGHT = 3  # when room is short, the person's words get this many shares, and every other section gets one
MIN_SECTION_SIZE = 200  # a section with less room is left out, since its heading alone would fill that
HEADING_SIZE = 200  # allowed for the heading and tags of a section
MAX_LINE_SIZE = 500

PLAN_MODE = """\
<segue-plan-mode>
The conversation stopped in plan mode. Do not edit files or run commands that change anything until the person \
approves a plan.
</segue-plan-mode>"""
READ_BACK_OPENING = "Some earlier turns or long output are left out."
READ_BACK = """\
Read one part of the original at a time:
{command} --outline
{command} --find TEXT
{command} --at N --count 10"""
RULES_HEADING = "The earlier agent followed these instruction files, which your tool does not load. Follow them too."


class Note(NamedTuple):
    """A finished note. `rules` is a separate text, because reading a copy skips it (see `marks.py`)."""

    text: str
    rules: str

    def parts(self) -> list[Text]:
        """Return the note as the parts of a message."""
        return [Text(text) for text in self if text]


def compose(handover: Handover, change: Change, budget: int, kept_prompts: int | None, is_whole: bool) -> Note:
    """Write a note of about `budget` bytes at most.

    `kept_prompts` is the number of prompts that follow the note as turns, or None if the note is part of no copy.
    `is_whole` says that nothing was cut.
    """
    opening = [_introduction(change, kept_prompts)]
    if handover.plan_mode:
        opening.append(PLAN_MODE)
    if not is_whole:
        commands = READ_BACK.format(command=change.show_command)
        opening.append(f"{READ_BACK_OPENING} {commands}")

    room = budget - sum(map(text_size, opening))
    said, *others, rules = _fit_sections(handover, change, room)
    body = "\n\n".join(section for section in (*opening, said, *others) if section)
    return Note(
        text=marks.mark("note", well_formed(body)).text,
        rules=marks.mark("rules", well_formed(rules)).text if rules else "",
    )


def _introduction(change: Change, kept_prompts: int | None) -> str:
    turns = "" if kept_prompts is None else f' turns="{kept_prompts}"'
    return (
        f'<segue-handover version="{VERSION}"{turns}>\n'
        "This is a handover note from Segue. The person did not type it.\n"
        f"This conversation was carried over from {change.source} to {change.target}. "
        f"The agent changed because {_escaped(change.reason)}.\n"
        "The note describes the work at the end of the copied turns. Carry on from there.\n"
        "</segue-handover>"
    )


def _fit_sections(handover: Handover, change: Change, room: int) -> list[str]:
    """Write every section, with the person's words first and the rules last. Only the longest are shortened."""
    writers: list[Callable[[int], str]] = [
        lambda limit: _approved_plan(handover, limit),
        lambda limit: _proposed_plan(handover, limit),
        lambda limit: _todos(handover, limit),
        lambda limit: _edited_files(handover, limit),
        lambda limit: _failure(handover, limit),
        lambda limit: _unavailable(handover, change, limit),
        lambda limit: _rules(change.rules, limit),
    ]
    whole_said = _said(handover, UNLIMITED)
    whole_sections = [write(UNLIMITED) for write in writers]
    sizes = [text_size(section) for section in whole_sections]
    if text_size(whole_said) + sum(sizes) <= room:
        return [whole_said, *whole_sections]

    said_shares = [text_size(whole_said) // SAID_WEIGHT] * SAID_WEIGHT
    limit = fair_limit(sizes + said_shares, room)
    sections = []
    for write, whole, size in zip(writers, whole_sections, sizes, strict=True):
        if size <= limit:
            sections.append(whole)
        elif limit >= MIN_SECTION_SIZE:
            sections.append(write(limit - HEADING_SIZE))
        else:
            sections.append("")
    room_for_said = room - sum(map(text_size, sections)) - HEADING_SIZE
    return [_said(handover, room_for_said), *sections]


def _said(handover: Handover, limit: int) -> str:
    if not handover.said:
        return ""
    fitted = fit_said(handover.said, limit)
    lines = ["## What the person said earlier, in order"]
    lines += [_tagged(said.kind, said.text) for said in fitted]
    if forgotten := handover.forgotten_count + len(handover.said) - len(fitted):
        lines.insert(2, _tagged("gap", f"{counted(forgotten, 'message')} left out here."))  # after the first prompt
    return "\n".join(lines)


def _approved_plan(handover: Handover, limit: int) -> str:
    return _section("The latest plan that the person approved", "plan", within(handover.approved_plan, limit))


def _proposed_plan(handover: Handover, limit: int) -> str:
    heading = "A proposed plan, which the person has not approved"
    return _section(heading, "proposal", within(handover.proposed_plan, limit))


def _todos(handover: Handover, limit: int) -> str:
    lines = [f"[{todo.status}] {todo.text}" for todo in handover.todos.values()]
    return _section("The todo list", "todos", _newest_lines(lines, limit))


def _edited_files(handover: Handover, limit: int) -> str:
    return _section("Files that were edited", "files", _newest_lines(list(handover.edited_files), limit))


def _failure(handover: Handover, limit: int) -> str:
    if not handover.failure:
        return ""
    command = _tagged("command", within(handover.failure.command, limit // 2))
    output = _tagged("output", within(handover.failure.output, limit // 2))
    return f"## The last command that failed\n{command}\n{output}"


def _unavailable(handover: Handover, change: Change, limit: int) -> str:
    """Name what the earlier agent had. A plugin may add servers and tools, so the next agent is told to check."""
    shared_servers = _shared_servers(handover, change)
    missing_servers = [name for name in handover.mcp_servers if name not in shared_servers]
    lists = {
        "background": ("Background shells that no longer exist", handover.background_commands.values()),
        "servers": ("MCP servers that are gone, unless your own tool list has them", missing_servers),
        "shared-servers": ("MCP servers that were used, and that your tool's settings have too", shared_servers),
        "tools": ("Tools that are gone, unless your own tool list has them", handover.tools),
    }
    sections = []
    for tag, (heading, names) in lists.items():
        sections.append(_section(heading, tag, _newest_lines(list(names), limit // len(lists))))
    return "\n\n".join(filter(None, sections))


def _shared_servers(handover: Handover, change: Change) -> list[str]:
    """Return the MCP servers that were used, and that the target's settings have under the same name."""
    if not handover.mcp_servers or not change.target_servers:
        return []
    configured = {_comparable(name) for name in change.target_servers()}
    return [name for name in handover.mcp_servers if _comparable(name) in configured]


def _comparable(server: str) -> str:
    """Return a server's name without its case or punctuation, which tools change in the names of calls."""
    return re.sub(r"\W", "_", server.lower())


def _rules(rules: tuple[Rule, ...], limit: int) -> str:
    if not rules:
        return ""
    overhead = sum(text_size(_rule(rule, text="")) for rule in rules)
    file_limit = fair_limit([text_size(rule.text) for rule in rules], limit - overhead)
    files = [_rule(rule, within(rule.text, file_limit)) for rule in rules]
    return "\n".join([RULES_HEADING, *files])


def _rule(rule: Rule, text: str) -> str:
    return _tagged("rule", f"{_one_line(rule.path)}\n\n{text}")


def _section(heading: str, tag: str, text: str) -> str:
    return f"## {heading}\n{_tagged(tag, text)}" if text else ""


def _tagged(tag: str, text: str) -> str:
    return f"<segue-{tag}>\n{_escaped(text)}\n</segue-{tag}>"


def _escaped(text: str) -> str:
    """Change Segue's own tags in quoted text, so that the text cannot end its quotation or forge a fact."""
    return re.sub(r"<(/?)segue-", r"<\1segue_", text)


def _newest_lines(items: list[str], limit: int) -> str:
    """Write an item to a line. If the items do not fit in `limit` bytes, the oldest are left out."""
    lines: list[str] = []
    for item in reversed(items):
        line = _one_line(item)
        limit -= text_size(line) + 1
        if limit < 0:
            lines.append(f"[... {len(items) - len(lines):,} more left out ...]")
            break
        lines.append(line)
    return "\n".join(reversed(lines))


def _one_line(text: str) -> str:
    return within(text, MAX_LINE_SIZE).replace("\n", " ")
