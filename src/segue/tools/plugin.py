"""The skills and agent definitions in `plugin/`, rendered in a tool's own forms."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from segue.tools.edits import OwnFile

PLUGIN = Path(__file__).parents[1] / "plugin"
COMMANDS = ("session", "go", "close", "plan", "discovery")
AGENTS = ("implementer", "tester", "ui", "database", "security-review")


class Forms(NamedTuple):
    """How a tool takes the plugin. In a path, `{}` is the name. The defaults are Claude Code's."""

    taken: tuple[str, ...] = ("plan",)
    """Its own commands and agents, which ours of that name would hide or be hidden by."""

    sigil: str = "/"
    commands: str = ""
    """Where commands go, if the user cannot call a skill by its name."""

    arguments: str = ""
    """What stands for a command's arguments. With none, a command is plain text and they follow it."""

    agents: str = "agents/{}.md"
    agent_fields: Mapping[str, object] = {}
    read_only: Mapping[str, object] = {"tools": "Read, Grep, Glob"}

    def name_of(self, ours: str) -> str:
        return f"segue-{ours}" if ours in self.taken else ours

    def to_type(self) -> list[str]:
        return [self.sigil + self.name_of(name) + " feature" * (name == "session") for name in COMMANDS]


def skills(folder: Path, forms: Forms) -> Iterator[OwnFile]:
    for source in sorted(PLUGIN.glob("skills/*/SKILL.md")):
        old, text = source.parent.name, source.read_text(encoding="utf-8")
        new = forms.name_of(old)
        yield OwnFile(folder / new / "SKILL.md", text.replace(f"name: {old}\n", f"name: {new}\n", 1))


def commands(folder: Path, forms: Forms) -> Iterator[OwnFile]:
    for name in COMMANDS if forms.commands else ():
        fields, body = parsed(PLUGIN / f"skills/{name}/SKILL.md")
        del fields["name"]  # the file's is the command's
        text = _markdown(fields, f"{body}\nThe user added: {forms.arguments}\n") if forms.arguments else body
        yield OwnFile(folder / forms.commands.format(forms.name_of(name)), text)


def agents(folder: Path, forms: Forms) -> Iterator[OwnFile]:
    for name in AGENTS if forms.agents else ():
        source, body = parsed(PLUGIN / f"agents/{name}.md")
        limits = forms.read_only if "tools" in source else {}  # only one that must not write lists its tools
        fields = {"name": forms.name_of(name), "description": source["description"], **forms.agent_fields, **limits}
        path = folder / forms.agents.format(forms.name_of(name))
        yield OwnFile(path, (_toml if path.suffix == ".toml" else _markdown)(fields, body))


def parsed(path: Path) -> tuple[dict[str, str], str]:
    """The front matter and the body. Ours has one line a field, plain or in double quotes."""
    _, head, body = path.read_text(encoding="utf-8").split("---\n", 2)
    pairs = (line.split(": ", 1) for line in head.splitlines())
    return {key: json.loads(value) if value.startswith('"') else value for key, value in pairs}, body.lstrip()


def _markdown(fields: Mapping[str, object], body: str) -> str:
    """JSON is YAML, and leaves a parser nothing to guess."""
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()) + "---\n" + body


def _toml(fields: Mapping[str, object], body: str) -> str:
    import tomlkit

    return tomlkit.dumps({**fields, "developer_instructions": tomlkit.string(body, multiline=True)})
