"""The plugin's source, and what is rendered from it."""

import asyncio
import json
import math
import re
import shlex
import tomllib
from types import SimpleNamespace

import pytest

from segue.cli.main import parser_of
from segue.mcp_server.server import build
from segue.tools.codex.manifest import missing_variables
from segue.tools.plugin import AGENTS, COMMANDS, PLUGIN, parsed
from segue.tools.registry import ENTRIES, plain_tool
from segue.tools.wiring import STEP_TIMEOUT, Setup
from tests.real.routes import DRIVERS
from tests.rig.clis import driver

SKILLS = sorted(PLUGIN.glob("skills/*/SKILL.md"))
TEXTS = {
    path: " ".join(path.read_text().split()) for path in (*SKILLS, PLUGIN / "instructions.md", PLUGIN / "rule.mdc")
}
LINES = sorted({line for text in TEXTS.values() for line in re.findall(r"`(segue [^`]+)`", text)})
EXAMPLES = {"--type TYPE": "--type feature", "add TYPE": "add convention", "--pr N": "--pr 7"}
WITH_SKILLS = [entry.name for entry in ENTRIES if plain_tool(entry.name).wiring.events]


def rendered(name, project):
    files = plain_tool(name).wiring.plugin_files(Setup(["segue"], project))
    return {file.path.relative_to(project).as_posix(): file.text for file in files}


def unknown_words(line):
    for placeholder, example in EXAMPLES.items():
        line = line.replace(placeholder, example)
    _, name, *words = shlex.split("segue show ID" if line == "segue show" else line)  # named as what a search prints
    return parser_of(name).parse_known_args(words)[1]


@pytest.mark.parametrize("line", LINES)
def test_every_command_line_that_is_named_parses(line):
    assert unknown_words(line) == []


@pytest.mark.parametrize("path", SKILLS, ids=lambda path: path.parent.name)
def test_a_flag_that_is_named_alone_belongs_to_the_command_before_it(path):
    for flag in re.finditer(r"`(--[\w-]+)", TEXTS[path]):
        line = re.findall(r"`(segue [^`]+)`", TEXTS[path][: flag.start()])[-1]
        assert flag[1] not in unknown_words(f"{line} {flag[1]} VALUE")


@pytest.mark.parametrize("path", SKILLS, ids=lambda path: path.parent.name)
def test_every_mcp_tool_that_is_named_exists(path):
    named = set(re.findall(r"`(\w+)`", TEXTS[path].partition("MCP tool")[2]))
    assert named
    assert named - {tool.name for tool in asyncio.run(build(None).list_tools())} == set()


def test_the_loop_s_instructions_are_short():
    texts = [(PLUGIN / f"skills/{name}/SKILL.md").read_text() for name in COMMANDS]
    assert sum(math.ceil(len(text) / 2) for text in texts) < 5000  # English has about four characters to a token
    assert all(len(text.splitlines()) <= 40 and len(text.split()) <= 400 for text in texts)


@pytest.mark.parametrize("path", [*SKILLS, *sorted(PLUGIN.glob("agents/*.md"))], ids=lambda path: str(path)[-24:])
def test_the_source_means_the_same_to_every_tool(path):
    fields, body = parsed(path)
    assert fields["name"] == (path.parent.name if path in SKILLS else path.stem)
    assert 0 < len(fields["description"]) <= 1024
    plain_or_quoted = r'[a-z-]+: ([A-Za-z](?!.*(: | #|:$)).*|"[^"\\]*")'
    assert all(re.fullmatch(plain_or_quoted, line) for line in path.read_text().split("---\n")[1].splitlines())
    assert not re.search(r"\$|!`|(^|\s)@", body)  # an argument, a command to run and a file to include


@pytest.mark.parametrize("name", WITH_SKILLS)
def test_what_install_says_to_type_is_there(name, workspace):
    files, wiring = rendered(name, workspace), plain_tool(name).wiring
    for typed, command in zip(wiring.to_type(), COMMANDS, strict=True):
        word, body = typed.split()[0].removeprefix(wiring.forms.sigil), parsed(PLUGIN / f"skills/{command}/SKILL.md")[1]
        (skill,) = (text for path, text in files.items() if path.endswith(f"skills/{word}/SKILL.md"))
        assert skill.startswith(f"---\nname: {word}\n")
        assert skill.endswith(body)
        if wiring.forms.commands:
            assert body in files[f"{wiring.folder(Setup([], workspace)).name}/{wiring.forms.commands.format(word)}"]


def test_cursor_gets_a_rule_plain_commands_and_a_reviewer_that_only_reads(workspace):
    files = rendered("cursor", workspace)
    assert "\nalwaysApply: true\n" in files[".cursor/rules/segue.mdc"]
    assert files[".cursor/commands/go.md"].startswith("1. ")
    assert [path for path, text in files.items() if "\nreadonly: true\n" in text] == [
        ".cursor/agents/security-review.md"
    ]
    assert not any(file.path.suffix == ".mdc" for file in plain_tool("cursor").wiring.plugin_files(Setup(["segue"])))


def test_codex_gets_its_agents_as_toml(workspace):
    files = rendered("codex", workspace)
    for name in AGENTS:
        agent = tomllib.loads(files[f".codex/agents/{name}.toml"])
        assert agent["developer_instructions"] == parsed(PLUGIN / f"agents/{name}.md")[1]
        assert agent.get("sandbox_mode") == ("read-only" if name == "security-review" else None)


def test_the_manifests_agree_with_install():
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["agents"] == [
        f"./agents/{name}.md" for name in AGENTS
    ]
    server = json.loads((PLUGIN / ".codex-plugin/mcp.json").read_text())["mcpServers"]["segue"]
    assert server == list(plain_tool("codex").wiring.edits(Setup(["segue"])))[-1].value
    assert server["tool_timeout_sec"] == STEP_TIMEOUT


def test_codex_s_plugin_lists_every_tool_s_variables():
    assert missing_variables() == [], "run scripts/reference"


def test_codex_s_server_is_given_what_every_agent_needs(home, workspace):
    model = SimpleNamespace(url="http://127.0.0.1:1")
    needed = {variable for name in DRIVERS for variable in driver(name)(home, workspace, model).variables}
    needed |= {"GH_TOKEN", "GITLAB_TOKEN", "JIRA_API_TOKEN", "DEVIN_API_KEY", "SSH_AUTH_SOCK", "HTTPS_PROXY"}
    needed |= {"JIRA_API_EMAIL", "JIRA_SITE", "JIRA_GATEWAY"}
    forwarded = list(plain_tool("codex").wiring.edits(Setup(["segue"])))[-1].value["env_vars"]
    assert needed - set(forwarded) == set()
    markers = {plain_tool(entry.name).host.marker for entry in ENTRIES}
    assert markers & set(forwarded) == set()  # which would make the server take another tool for its caller
