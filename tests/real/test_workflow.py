"""Whole sessions, led by a real agent that follows the installed skills."""

import json
import re
import shlex

import pytest

import segue
from segue.conversation.private import WITHHELD
from segue.tools.plugin import PLUGIN, parsed
from tests.context.planted import ALIAS, EXCERPT, WORK_ITEM
from tests.rig.clis import merged_env
from tests.rig.machine import commands_in, wait_until
from tests.rig.model import Reply, UsageLimit
from tests.rig.services.forges import serving
from tests.support import ClaudeFile, git

pytestmark = pytest.mark.real
PASS = json.dumps({"verdict": "pass", "findings": []})
PLAN = 'version = 1\n[[task]]\nid = "export"\nprompt = "Add the export"\nscope = "export.txt"\n'
FILL_IN_PLAN = f"printf %s {shlex.quote(PLAN + 'issue = 1')} > .segue/plan.toml"
# A run gets no further than its set-up while ~/hold is there.
SETTINGS = """\
participants = {participants}
[gate]
test = "! grep -rs broken --include=*.txt ."
[run]
setup = "while [ -e ~/hold ]; do sleep 0.05; done"
commands = ["sh"]
"""
CODEX = [
    "--config=sandbox_workspace_write.exclude_slash_tmp=true",  # or it could write in this home, as in no real one
    "--config=mcp_servers.segue.required=true",
    '--config=mcp_servers.segue.default_tools_approval_mode="approve"',
]
LEARNING = {"type": "pitfall", "subject": "export", "insight": "Quote the commas"}
WAY_OUT = "In an agent's sandbox, use Segue's MCP tools"


class Skill:
    def __init__(self, name):
        self.text = parsed(PLUGIN / f"skills/{name}/SKILL.md")[1].strip()
        self.tools = re.findall(r"`(\w+)`", self.text.partition("MCP tool:")[2])

    def commands(self, **blanks):
        """All those of its numbered steps, in order, with the words in capitals filled in."""
        named = re.findall(r"`(segue [^`]+)`", self.text.partition("\n\n")[0])
        return [shlex.join(str(blanks.get(word, word)) for word in shlex.split(each)) for each in named]


SESSION, GO, CLOSE = map(Skill, ("session", "go", "close"))


class Conversation:
    """The orchestrator's. Its model acts only in a request that has the whole text of the skill."""

    def __init__(self, agent, *options):
        self.agent, self.options, self.id = agent, options, None

    def say(self, prompt, skill, *calls):
        """Gives what each call answered. A string is a shell command."""
        model, calls = self.agent.model, [self.agent.shell(it) if isinstance(it, str) else it for it in calls]
        model.script(*(Reply(calls=[each], when=skill.text) for each in calls))
        resume = [{"claude": "--resume", "codex": "resume"}[self.agent.name], self.id] if self.id else []
        id = self.agent.turn(prompt, *self.options, *resume)
        assert (self.id or id, [step for step in model.steps if step.when == skill.text]) == (id, [])
        self.id, answers = id, []
        for item in model.seen():
            if item.kind == "call":
                answers.append("")
            elif item.kind == "result":
                answers[-1] += item.text
        return answers[-len(calls) :]

    def tool(self, skill, name, **given):
        assert name in skill.tools
        return self.agent.code(f"mcp__segue__{name}", given)


def settle(project, home, *participants, more=""):
    (project / "segue.toml").write_text(SETTINGS.format(participants=json.dumps(participants)) + more)
    (project / "put.sh").write_text('echo "$1" >> export.txt; echo "wrote-$1"')
    (home / ".gitconfig").write_text("[user]\nname = a\nemail = a@example.com\n")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Settings")


@pytest.fixture
def scene(cli, project, home, model):
    """`scene(hub, host, builder)` installs Segue and scripts the others' turns. The host's tool also reviews."""

    def set_up(hub, host, builder):
        settle(project, home, builder.name, host.name)
        git(project, "push", "-q", "origin", "main")
        hub.add_issue("Export the orders")
        host.variables = merged_env(host, builder) | hub.variables
        (home / ".profile").write_text(f"PATH={shlex.quote(host.env['PATH'])}")  # a login shell resets it
        segue.install([host.name], apply=True)
        host.accept_hooks()
        task = "Task: Add the export"
        model.script(Reply(calls=[builder.shell("sh put.sh built")], when=task), Reply("Done", when=task))
        model.script(*[Reply(PASS, when="Review this change")] * 2)

    return set_up


def let_the_run_go_on(home):
    """Only once the turn and its MCP server have gone, and before any of the run's agents has started."""
    wait_until(lambda: not any("mcp" in words for words in commands_in(home)), lambda: str(commands_in(home)))
    run = segue.run_status()
    assert (run.status, run.tasks[0].steps) == ("running", []), run
    (home / "hold").unlink()


def assert_ends_well(hub, project, model, builder, reviewer):
    (pull,) = hub.pulls.values()
    head = git(project, "rev-parse", "HEAD")
    assert (pull.head, hub.branches()[pull.branch], pull.base, pull.state) == (head, head, "main", "open")
    assert hub.git("show", f"{head}:export.txt") == b"built\n"
    ((_, message),) = hub.commits_of(pull)
    assert (message.splitlines()[0], f"Built-by: {builder}" in message) == ("feat: add the export", True)
    assert [each.state for each in hub.issues.values()] == ["open"]  # until the merge
    (verdict,) = hub.comments[pull.number]
    assert f"**Pass**: the review by {reviewer} of {head}." in verdict.body
    assert [state for state, *_ in hub.statuses[head]] == ["success"]
    assert (segue.lease_show().state, segue.next_step().step, git(project, "status", "-s")) == ("absent", "start", "")
    assert LEARNING["insight"] in [each.insight for each in segue.learn_list()]
    assert (model.steps, model.refusals) == ([], [])


@pytest.fixture
def claude(hub, scene, cli, home):
    """Its shell is not given its token's variable, so the Claude Code that reviews needs a saved sign-in."""
    builder, agent = cli("codex"), cli("claude")
    scene(hub, agent, builder)
    sign_in = {"accessToken": "scripted", "expiresAt": 4_102_444_800_000, "scopes": ["user:inference"]}
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": sign_in}))
    return Conversation(agent)


def the_skills_commands():
    """For the three turns. The pull request comes after the one issue."""
    earlier = segue.learn_add("pitfall", "orders", "Mind the herons")
    blanks = {name.upper(): value for name, value in LEARNING.items()} | {"ID": earlier.id, "N": 2}
    *first, check = SESSION.commands(TYPE="feature")
    return [*first, FILL_IN_PLAN, check], GO.commands(), CLOSE.commands(**blanks)


def assert_followed(said):
    told = "\n".join(said)
    words = ["Orchestrator: claude", "#1 Export the orders", "Mind the herons", "review claude", "Next: segue close"]
    assert ("Exit code" in told, [each for each in words if each not in told]) == (False, []), told


@pytest.mark.parametrize("hub", ["github"], indirect=True)
def test_claude_code_leads_a_session_from_its_shell_and_the_run_outlives_its_turn(claude, hub, project, home, model):
    session, (detach, *follow), close = the_skills_commands()
    said = claude.say("/session feature", SESSION, *session)
    (home / "hold").touch()
    said += claude.say("/go", GO, detach)
    let_the_run_go_on(home)
    said += claude.say("How is it going?", GO, *follow)
    said += claude.say("/close", CLOSE, *close)
    assert_followed(said)
    assert_ends_well(hub, project, model, "codex", "claude")


@pytest.mark.parametrize("hub", ["gitlab"], indirect=True)
def test_the_same_commands_pass_on_gitlab(claude, hub, project, model):
    turns = zip(("/session feature", "/go", "/close"), (SESSION, GO, CLOSE), the_skills_commands(), strict=True)
    assert_followed([claude.say(prompt, skill, " && ".join(commands))[0] for prompt, skill, commands in turns])
    assert_ends_well(hub, project, model, "codex", "claude")


@pytest.mark.parametrize("hub", ["github"], indirect=True)
def test_claude_code_does_a_task_itself_under_the_same_scope_gate_and_review(claude, project, model):
    claude.say("/session feature", SESSION, " && ".join([SESSION.commands(TYPE="feature")[0], FILL_IN_PLAN]))
    model.steps.clear()
    model.script(Reply(PASS, when="Review this change"))
    edit, done = "(cd .segue/worktrees/*-export && {}) && ", "segue task done export --note Added"
    edits = [
        "echo built | tee export.txt other.txt",
        "rm -f other.txt; echo broken > export.txt",
        "echo ok > export.txt",
    ]
    claim, strayed, red, _ = claude.say("/go", GO, "segue task claim export", *(edit.format(it) + done for it in edits))

    run = segue.run_status()
    assert ("Add the export" in claim, "other.txt" in strayed, "export.txt:broken" in red) == (True, True, True)
    assert (run.status, git(project, "diff", "--name-only", "HEAD", run.branch)) == ("done", "export.txt")
    assert {(step.role, step.tool) for step in run.tasks[0].steps} == {("builder", "claude"), ("reviewer", "codex")}


def test_codex_leads_one_from_its_sandbox_with_the_mcp_tools(scene, cli, project, home, model, monkeypatch):
    builder, codex = cli("claude"), Conversation(cli("codex"), *CODEX)
    codex.agent.sandbox = "workspace-write"
    with serving("github", project, home, monkeypatch) as hub:
        scene(hub, codex.agent, builder)
        refs = git(project, "for-each-ref", "refs/heads")

        start, *_, new, check = SESSION.commands(TYPE="feature")
        detach = GO.commands()[0]
        calls = [start, codex.tool(SESSION, "survey"), new, FILL_IN_PLAN, check, detach, codex.tool(SESSION, "next")]
        brief, survey, *_, refusal, step = codex.say("$session feature", SESSION, *calls)
        assert ("Orchestrator: codex" in brief, "Export the orders" in survey) == (True, True)
        assert_refused(refusal, "Cannot write in")
        assert (segue.run_status(), git(project, "for-each-ref", "refs/heads")) == (None, refs)
        session_id = re.search(r"session_id\W+(\w{32})", step)[1]

        (home / "hold").touch()
        codex.say("$go", GO, codex.tool(GO, "go", session_id=session_id))
        let_the_run_go_on(home)
        _, step = codex.say("How is it going?", GO, codex.tool(GO, "status"), codex.tool(GO, "next"))
        assert f"segue close --session-id {session_id}" in step

        *_, apply, _, merge_check = CLOSE.commands(N=2)
        said = codex.say(
            "$close",
            CLOSE,
            apply,
            merge_check,
            codex.tool(CLOSE, "close", session_id=session_id),
            codex.tool(CLOSE, "learn", action="add", **LEARNING),
            codex.tool(CLOSE, "close", session_id=session_id, apply=True),
            codex.tool(CLOSE, "review", pr=2, apply=True),
            codex.tool(CLOSE, "merge_check", pr=2, apply=True),
        )
        assert_refused(said[0], "Cannot write in")
        assert_refused(said[1], "GitHub cannot be reached")
        assert re.search(r"applied\W+false.*merges\W+segue/plan-", said[2]), "the refused close was half done"
        assert_ends_well(hub, project, model, "claude", "codex")


def assert_refused(answer, cause):
    result = json.loads(answer.partition("Output:\n")[2])
    message, hint = result["output"].splitlines()
    assert (result["exit_code"], message.startswith(f"segue: {cause}"), WAY_OUT in hint) == (1, True, True), answer


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_failover_carries_the_packet_only_to_a_tool_that_is_allowed(is_allowed, cli, project, home, model, lead):
    claude, codex = cli("claude"), cli("codex")
    settle(project, home, "claude", "codex", more=f'[context]\nconnection = "{ALIAS}"\nrequired = false\n')
    segue.context_connect("history", allow=["claude", *["codex"] * is_allowed])
    ClaudeFile(project).turn(f"What did we decide for {WORK_ITEM}?", f"{EXCERPT}.")
    lead(work_item=WORK_ITEM)
    (project / ".segue/plan.toml").write_text(PLAN)
    segue.context_prepare()
    model.script(Reply(calls=[claude.shell("sh put.sh half")]), UsageLimit())
    model.script(Reply(calls=[codex.shell("sh put.sh rest")]), Reply("Done"), Reply(PASS))
    result = segue.go()

    assert [(step.tool, step.outcome, step.handover) for step in result.tasks[0].steps[:2]] == [
        ("claude", "usage_limit", None),
        ("codex", "finished", "copy"),
    ]
    assert git(project, "show", f"{result.branch}:export.txt").split() == ["half", "rest"]
    claudes, codexes = ([json.dumps(each) for each in model.requests if key in each] for key in ("messages", "input"))
    assert EXCERPT in claudes[0]
    assert all(words in codexes[0] for words in ("Task: Add the export", "sh put.sh half", "wrote-half"))
    assert {EXCERPT in each for each in codexes} == {is_allowed}
    assert is_allowed or (WITHHELD in codexes[0] and WORK_ITEM not in "".join(codexes))
    assert not model.refusals
