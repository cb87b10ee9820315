"""Shell scripts that stand in for two agents, and a session's scene. It is a pytest plugin."""

import json
import os

import pytest

from tests.support import git

# It keeps each prompt, builds by running ~/build.sh, and answers with ~/answer or, as a reviewer, ~/verdict.
AGENT = r"""#!/bin/sh
case "$*" in *--tools=Read*|*--no-mcp\ --tools\ read,grep,find,ls) role=review;; *) role=build;; esac
cat > ~/prompt.$$; cat ~/prompt.$$ >> ~/NAME.$role; echo "NAME $role" >> ~/calls
if [ $role = review ]; then sh ~/review.sh >&2; text=$(cat ~/verdict)
else TURN=$(grep -c build ~/calls) TASK=${PWD##*-} sh ~/build.sh >&2; text=$(cat ~/answer); fi
printf 'EVENT\n' "$text"
"""
EVENTS = {
    "claude": '{"type": "result", "result": %s, "usage": {"output_tokens": 10}}',
    "pi": '{"type": "message_end", "message": {"role": "assistant", "stopReason": "stop", '
    '"usage": {"output": 7}, "content": [{"type": "text", "text": %s}]}}',
}
SETTINGS = 'participants = ["claude", "pi"]\n{top}\n[gate]\ntest = "! grep -rs broken --include=*.txt ."\n{more}\n'


class Team:
    def __init__(self, project, home):
        self.project, self.home = project, home
        for name, event in EVENTS.items():
            (home / name).write_text(AGENT.replace("NAME", name).replace("EVENT", event))
            (home / name).chmod(0o755)
        (home / ".gitconfig").write_text("[user]\nname = a\nemail = a@example.com\n")
        (home / "calls").touch()
        self.builds("echo built > $TASK.txt")
        self.reviews("pass")

    def builds(self, script, answer="Done"):
        (self.home / "build.sh").write_text(script)
        (self.home / "answer").write_text(json.dumps(answer))

    def reviews(self, verdict, *messages, script=""):
        findings = [{"severity": "low", "message": each} for each in messages]
        (self.home / "verdict").write_text(json.dumps(json.dumps({"verdict": verdict, "findings": findings})))
        (self.home / "review.sh").write_text(script)

    def settle(self, top="", more=""):
        """Commit these settings, and push them if there is an origin."""
        self.commit("segue.toml", SETTINGS.format(top=top, more=more))
        if git(self.project, "remote"):
            git(self.project, "push", "-q", "origin", "HEAD")

    def commit(self, name, text, message="The user's"):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)
        git(self.project, "add", "-f", name)
        git(self.project, "commit", "--allow-empty", "-qm", message)
        return git(self.project, "rev-parse", "HEAD")

    def plan(self, **tasks):
        """Each task's id, with any further lines of TOML."""
        (self.project / ".segue").mkdir(exist_ok=True)
        tables = (f'[[task]]\nid = "{id}"\nprompt = "Do {id}"\nscope = "{id}.txt"\n{it}\n' for id, it in tasks.items())
        (self.project / ".segue/plan.toml").write_text("".join(tables))

    def calls(self):
        return (self.home / "calls").read_text().splitlines()

    def told(self, name, role):
        path = self.home / f"{name}.{role}"
        return path.read_text() if path.exists() else ""


@pytest.fixture
def team(project, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    (team := Team(project, home)).settle()
    return team


@pytest.fixture
def lead(monkeypatch):
    """`lead()` starts a session, and makes it that of every later call."""

    def start(host="claude", **options):
        import segue

        monkeypatch.setenv("SEGUE_SESSION", session_id := segue.session_start(host=host, **options)["session_id"])
        return session_id

    return start
