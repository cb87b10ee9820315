import json
import os
import time

import pytest

from segue.conversation.private import private
from segue.core.errors import SegueError
from segue.core.serialize import to_json
from segue.guard.scope import VARIABLE, Bounds
from segue.work.discovery import discover, stale_branches
from tests.support import git, run, run_json, snapshot

pytestmark = pytest.mark.usefixtures("project")
TOKEN = "ghp_" + "aB3dE5gH7jK9" * 3
REPORT = {"file": "app.py", "line": 1, "severity": "high", "title": "Dead code"}


def write(name, text):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "wb") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def commit(days_ago=0):
    when = f"{int(time.time()) - days_ago * 86_400 - 60} +0000"
    git(".", "add", ".")
    git(".", "commit", "-qm", "Work", "--allow-empty", f"--date={when}", env=os.environ | {"GIT_COMMITTER_DATE": when})


def found(*arguments, **options):
    return [(each.place(), each.severity) for each in discover(*arguments, **options).findings]


def places(*arguments, **options):
    return sorted(place for place, _ in found(*arguments, **options))


def refusal(*arguments, **options):
    with pytest.raises(SegueError) as caught:
        discover(*arguments, **options)
    return caught.value


def test_an_older_todo_is_graver():
    text = ""
    for note, days in (("TODO: old", 400), ("FIXME middle", 100), ("TODO(x): new", 1)):
        write("a.py", text := f"{text}x = 1  # {note}\n")
        commit(days)
    write("a.py", f"# XXX uncommitted\n{text}")
    assert found() == [("a.py:2", "high"), ("a.py:3", "medium"), ("a.py:1", "low"), ("a.py:4", "low")]
    assert discover().findings[0][5:7] == ("TODO: old", "400 days old")


def test_todos_count_only_in_comments():
    write(
        "a.py", 'TODO = "# TODO: text"\n"""\n# TODO: quoted\n"""\n# Lists each TODO that it sees\n# TODO.md has more\n'
    )
    write("b.js", "const url = 'http://x/TODO'\n/*\n * FIXME: block\n */\n")
    write("c.md", "TODO: prose\n```py\n# TODO: example\n```\n<!-- TODO: hidden -->\n")
    write("d.unknown", "\ufeffone\r\ntwo # TODO: plain\r\n")
    assert places() == ["b.js:3", "c.md:5", "d.unknown:2"]


def test_leftovers_count_only_in_code():
    write("a.py", 'breakpoint()\n# breakpoint()\n"pdb.set_trace()"\nself.breakpoint()\nimport pdb; pdb.set_trace()\n')
    write("b.ts", "console.log(x)\ndebugger;\nit.only('x', f)\nlet s = 'debugger;'\n")
    write("scripts/c.js", "console.log(x)\n")
    write("d.txt", "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    assert places() == ["a.py:1", "a.py:5", "b.ts:1", "b.ts:2", "b.ts:3", "d.txt:1"]


def test_secrets_are_placed_and_never_shown():
    body = "\n".join(["MIIEowIBAAKCAQEA7x9Kq2ZtR4vB8nW3cY6uJ1hG5fD0sLpO9iU8yT7rE6wQ5aZ4"] * 3)
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + body + "\n-----END RSA PRIVATE KEY-----"
    write("a.py", f'KEY = """{key}"""\nx = 1  # TODO: drop {TOKEN}\npassword = "hunter2!x"\n')
    write("tests/test_a.py", f'password = "hunter2!x"\nx = "{TOKEN}"\n')
    write("b.py", 'def f(private_key: x25519.X25519PrivateKey):\n    """As in password="hunter2!x"."""\n')
    assert found("secrets") == [
        ("a.py:1", "critical"),
        ("a.py:6", "critical"),
        ("a.py:7", "high"),
        ("tests/test_a.py:2", "high"),
    ]
    shown = to_json(discover())
    assert "TODO: drop" in shown
    assert not any(part in shown for part in (TOKEN[4:12], "hunter2", "MIIE"))


def test_private_text_shifts_no_line():
    text = private("one\ntwo\nthree", "notes", ["claude"]) + "\n# TODO: after\n"
    write("a.sh", text)
    assert [(each.line, each.title) for each in discover("code").findings] == [(text.count("\n"), "TODO: after")]


def test_a_replaced_secret_is_a_new_finding():
    write("a.py", f'x = "{TOKEN}"\n')
    discover(dismiss=[discover().findings[0].id])
    write("a.py", f'x = "{TOKEN[:-1]}Z"\n')
    assert places() == ["a.py:1"]


def test_oversized_files_are_reported_and_not_read():
    write("big.py", "# TODO: unread\n" * 80_000)
    write("long.py", "x = 1\n" * 1001)
    write("made.py", "x = 1\n" * 1001)
    write(".gitattributes", "made.py linguist-generated\n")
    assert found() == [("big.py:1", "medium"), ("long.py:1", "low")]


def test_links_to_missing_files_and_headings():
    write("docs/a guide.md", "# Set-up & `run`\n## Café\n## Café\n<a name='Old'></a>\n")
    good = "a%20guide.md#set-up--run <a guide.md#café-1> a%20guide.md#old ../src/ /docs/b.md #here ../app.py#L1"
    links = [*good.replace("<a g", "<a\0g").split(), "https://example.com/x", "../../issues", "/site/route"]
    text = "# Here\n" + " ".join(f"[x]({each.replace(chr(0), ' ')})" for each in links)
    write("docs/b.md", text + "\n[x](gone.md) `[x](code.md)`\n![x](no.png) [x](#nowhere)\n```\n[x](fenced.md)\n```\n")
    assert [(each.line, each.title) for each in discover("docs").findings] == [
        (3, "Broken link to gone.md: no such file"),
        (4, "Broken link to no.png: no such file"),
        (4, "Broken link to #nowhere: no such heading"),
    ]


def test_what_is_not_read(project):
    note = "# TODO: x\n"
    for name in ("generated/a.py", ".env", "vendor/a.py", "../outside/a.py", "moved/a.py", "gone.py", "ünï code.py"):
        write(name, note)
    write("binary.py", note + "\0")
    write("segue.toml", '[discover]\nexclude = ["./vendor"]\n')
    commit()
    write("vendor/new.py", note)
    write(os.fsdecode(b"\xff.py"), note)
    os.remove("gone.py")
    os.rename("moved", "../away")
    os.symlink("../outside", "moved")
    os.symlink("../outside/a.py", "link.py")
    assert places() == ["ünï code.py:1", "\ufffd.py:1"]


def test_since_has_committed_staged_changed_and_new_files():
    for name in ("before.py", "changed.py"):
        write(name, "# TODO: x\n")
    commit()
    git(".", "tag", "start")
    write("after.py", "# TODO: x\n")
    commit()
    for name in ("changed.py", "staged.py", "new/new.py"):
        write(name, "# TODO: y\n")
    git(".", "add", "staged.py")
    assert places(since="start") == ["after.py:1", "changed.py:1", "new/new.py:1", "staged.py:1"]
    assert [refusal(since=ref).code for ref in ("nothing", "--all")] == ["not_found"] * 2


def test_scopes(project):
    write("src/a.py", f"# TODO: x\nx = '{TOKEN}'\n")
    write("docs/a.md", "[x](gone.md)\n<!-- TODO: x -->\n")
    assert places(" Docs, audit") == ["docs/a.md:1", "src/a.py:2"]
    assert places("docs/") == ["docs/a.md:1", "docs/a.md:2"]
    assert places("code,a.py", cwd=project / "src") == ["src/a.py:1"]
    assert (refusal("secrest").hint, refusal("..").code) == ("Did you mean secrets?", "usage")


def test_stale_branches_spare_the_current_and_the_default(project):
    commit(40)
    git(".", "branch", "merged")
    for name, days in (("old", 10), ("fresh", 1), ("current", 20)):
        git(".", "switch", "-qc", name, "main")
        commit(days)
    assert stale_branches(project, 7) == [("merged", 40, True), ("old", 10, False)]
    write("segue.toml", "[discover]\nstale_branch_days = 15\n")
    (finding,) = discover("git").findings
    assert (finding.file, finding.line, finding.title) == (None, None, "Branch merged is stale, and merged")


def test_looking_writes_nothing_is_bounded_and_notes_a_missing_forge(project):
    write("a.py", "# TODO: same\n" * 120 + "breakpoint()\n")
    before = snapshot(project.parent)
    result = discover()
    discover(since="HEAD")
    assert snapshot(project.parent) == before
    assert (len(result.findings), result.left_out, result.findings[0].line) == (100, 21, 121)
    assert [note.partition(":")[0] for note in result.skipped] == ["ci and issues"]


def test_a_dismissal_holds_across_moves_and_worktrees_until_undone(project):
    write("a.py", "# TODO: one\n# TODO: two\n")
    commit()
    id = discover().findings[0].id
    assert [each.state for each in discover(dismiss=[id[:6]]).findings] == ["dismissed"]
    git(".", "worktree", "add", "-q", other := project.parent / "other")
    write(other / "a.py", "if x:\r\n    # TODO: one\r\n    # TODO: two\r\n")
    assert (places(cwd=other), discover(cwd=other).dismissed) == (["a.py:3"], 1)
    assert [each.state for each in discover(all=True).findings] == ["open", "dismissed"]
    discover(reopen=[id], cwd=other)
    assert places() == ["a.py:1", "a.py:2"]


def test_a_wrong_decision_changes_nothing(project, monkeypatch):
    write("a.py", "# TODO: one\n")
    id = discover().findings[0].id
    assert refusal(dismiss=[id, "zz"]).code == "not_found"
    assert refusal(dismiss=[id], confirm=[id]).code == refusal(apply=True).code == "usage"
    monkeypatch.setenv(VARIABLE, Bounds(str(project), []).encoded())
    assert refusal(dismiss=[id]).code == "role_ineligible"
    assert places() == ["a.py:1"]


def test_an_agents_finding_follows_its_line_until_that_is_gone():
    (added,) = discover(add=[REPORT | {"severity": "low", "title": "Slow"}, REPORT]).findings
    assert (added.probe, added.severity, added.title, added.detail) == ("agent", "high", "Dead code", "Also: Slow")
    write("app.py", "new\ncommitted\n")
    assert discover().findings == [added._replace(line=2)]
    write("app.py", "new\n")
    assert discover().findings == []


def test_a_dismissed_finding_stays_so_in_other_words():
    discover(dismiss=[discover(add=[REPORT]).findings[0].id])
    assert discover(add=[REPORT | {"title": "Never called"}]).findings == []


def test_an_agent_cannot_quote_a_files_secret(project):
    write("app.py", 'password = "hunter2!x"\n')
    result = discover(add=[REPORT | {"title": "Has hunter2!x", "description": f"And {TOKEN}"}])
    kept = to_json(result).encode() + (project / ".segue/findings.db").read_bytes()
    assert b"Has <REDACTED" in kept
    assert b"hunter2" not in kept and TOKEN.encode() not in kept


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"file": "../home/x"}, "not in the repository"),
        ({"file": ".env"}, "ignored"),
        ({"line": 2}, "no text at line 2"),
        ({"line": 0}, "no text at line 0"),
        ({"line": None}, "line"),
        ({"severity": "grave"}, "critical, high"),
        ({"title": " "}, "needs a title"),
    ],
)
def test_one_wrong_report_refuses_them_all(wrong, cause):
    write(".env", "x\n")
    error = refusal(add=[REPORT, REPORT | wrong])
    assert (error.code, cause in error.message, found()) == ("invalid_findings", True, [])


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff\xfe[", b"[" * 5000, b" " * (1 << 21)], ids=len)
def test_an_unreadable_file_of_findings(content):
    write("../f.json", content)
    assert refusal(add="../f.json").code == refusal(add="none.json").code == "invalid_findings"


@pytest.mark.parametrize("line", ["stale_issue_days = -1", 'exclude = ["!.env"]', "exlude = []"])
def test_wrong_settings(line):
    write("segue.toml", f"[discover]\n{line}\n")
    assert refusal().code == "invalid_settings"


def test_the_command():
    typed = json.dumps([REPORT | {"file": ".\\app.py", "line": "1", "severity": "High "}])
    (finding,) = run_json("discover", "--add", "-", input=f"\ufeff{typed}\r\n")["findings"]
    assert (finding["file"], finding["line"], finding["severity"]) == ("app.py", 1, "high")
    assert "Would file: Dead code [discovery, priority::high" in run("discover", "--confirm", finding["id"]).stdout
    assert "[dismissed] app.py:1: Dead code" in run("discover", "--dismiss", finding["id"]).stdout
