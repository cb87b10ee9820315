"""Render the skills and agent definitions in `plugin/` in the forms that each tool expects."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from segue.tools.edits import OwnFile

PLUGIN = Path(__file__).parents[1] / "plugin"
COMMANDS = ("session", "go", "close", "plan", "discovery")
AGENTS = ("implementer", "tester", "ui", "database", "security-review")
SHARED_SKILLS = ".agents/skills/{}/SKILL.md"
CLAUDE_SKILLS = ".claude/skills/{}/SKILL.md"
# Where a text names one of Segue's commands: "asking for `go`", or " /go".
MENTION = re.compile(rf"(?:(?<=asking for `)|(?<=\s/))({'|'.join(COMMANDS)})\b")


class Forms(NamedTuple):
    """Where and how a tool expects the plugin's files. In a path, `{}` is the name. The defaults are Claude Code's."""

    taken: tuple[str, ...] = ("plan",)
    """The names of the tool's own commands and agents. Segue's would clash with them, and so get a prefix."""

    sigil: str = "/"
    """What the user types before a command's name."""

    commands: str = ""
    """The path of a command's file. Empty if the user can call a skill by its name."""

    arguments: str = ""
    """The placeholder for a command's arguments. If empty, a command is plain text and the arguments follow it."""

    agents: str = "agents/{}.md"
    """The path of an agent's definition. Empty if the tool has no sub-agents."""

    agent_fields: Mapping[str, object] = {}
    """Extra fields for every agent."""

    read_only: Mapping[str, object] = {"tools": "Read, Grep, Glob"}
    """The fields that stop an agent from writing."""

    other_commands: tuple[str, ...] = ("commands/{}.md",)
    """Other paths in the tool's folder where the user may keep a command or a skill."""

    other_agents: tuple[str, ...] = ()
    """Other paths in the tool's folder where the user may keep an agent."""

    shared_skills: tuple[str, ...] = ()
    """Paths in the home folder or the project from which the tool also loads skills or commands."""

    chosen: Mapping[str, str] = {}
    """The names that an install has chosen, by Segue's usual name."""

    def name_of(self, ours: str) -> str:
        """Return the name under which one of Segue's commands or agents is installed."""
        return self.chosen.get(ours) or self.possible_names(ours)[0]

    def possible_names(self, ours: str) -> list[str]:
        """Return the names that one of Segue's commands or agents may get, the best first."""
        prefixed = [f"segue-{ours}", f"segue-{ours}-2"]
        return prefixed if ours in self.taken else [ours, *prefixed]

    def with_names(self, text: str) -> str:
        """Return `text` with each command that it mentions under its installed name."""
        return MENTION.sub(lambda mention: self.name_of(mention[0]), text)

    def to_type(self) -> list[str]:
        """Return each command as the user would type it."""
        examples = []
        for name in COMMANDS:
            example = self.sigil + self.name_of(name)
            if name == "session":
                example += " feature"
            examples.append(example)
        return examples


def sources() -> dict[str, Path]:
    """Return the source file of each skill and agent that is installed, by its usual name."""
    skill_files = {path.parent.name: path for path in sorted(PLUGIN.glob("skills/*/SKILL.md"))}
    return skill_files | {name: PLUGIN / f"agents/{name}.md" for name in AGENTS}


def skills(folder: Path, forms: Forms) -> Iterator[OwnFile]:
    """Yield a `SKILL.md` in `folder` for each skill, renamed if the tool has taken its name."""
    for source in sorted(PLUGIN.glob("skills/*/SKILL.md")):
        name = source.parent.name
        installed_name = forms.name_of(name)
        text = forms.with_names(source.read_text(encoding="utf-8"))
        renamed = text.replace(f"name: {name}\n", f"name: {installed_name}\n", 1)
        yield OwnFile(folder / installed_name / "SKILL.md", renamed)


def commands(folder: Path, forms: Forms) -> Iterator[OwnFile]:
    """Yield a command file in `folder` for each command, if the tool needs such files."""
    if not forms.commands:
        return
    for name in COMMANDS:
        fields, text = parsed(PLUGIN / f"skills/{name}/SKILL.md")
        del fields["name"]  # a command is named after its file
        if forms.arguments:
            text = _markdown(fields, f"{text}\nThe user added: {forms.arguments}\n")
        path = folder / forms.commands.format(forms.name_of(name))
        yield OwnFile(path, forms.with_names(text))


def agents(folder: Path, forms: Forms) -> Iterator[OwnFile]:
    """Yield a definition in `folder` for each agent, if the tool has sub-agents."""
    if not forms.agents:
        return
    for name in AGENTS:
        source_fields, body = parsed(PLUGIN / f"agents/{name}.md")
        installed_name = forms.name_of(name)
        fields = {"name": installed_name, "description": source_fields["description"], **forms.agent_fields}
        if "tools" in source_fields:  # only an agent that must not write lists its tools
            fields.update(forms.read_only)
        path = folder / forms.agents.format(installed_name)
        if path.suffix == ".toml":
            yield OwnFile(path, _toml(fields, body))
        else:
            yield OwnFile(path, _markdown(fields, body))


def parsed(path: Path) -> tuple[dict[str, str], str]:
    """Return the front matter and the body of one of the plugin's Markdown files.

    This is not a YAML parser: Segue's own files have one field a line, plain or in double quotes.
    """
    _, front_matter, body = path.read_text(encoding="utf-8").split("---\n", 2)
    fields = {}
    for line in front_matter.splitlines():
        key, value = line.split(": ", 1)
        fields[key] = json.loads(value) if value.startswith('"') else value
    return fields, body.lstrip()


def _markdown(fields: Mapping[str, object], body: str) -> str:
    """Write Markdown with front matter. The values are JSON, which is valid YAML and leaves nothing to guess."""
    front_matter = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    return f"---\n{front_matter}---\n{body}"


def _toml(fields: Mapping[str, object], body: str) -> str:
    """Write an agent's definition as TOML."""
    import tomlkit

    instructions = tomlkit.string(body, multiline=True)
    return tomlkit.dumps({**fields, "developer_instructions": instructions})
