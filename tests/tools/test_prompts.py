"""Commands, attachments and moves in Pi, Copilot, Qwen Code, CodeBuddy and Cursor."""

import json

import pytest

import segue
from segue.conversation.model import Context
from tests.support import texts
from tests.tools.codebuddy.files import CodeBuddyFile
from tests.tools.cursor import editor

ID = "0b7e4a52-6f0c-4a55-9d1e-3c2b1a098765"


def read(path, records):
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return segue.read(ID)


def copied_context(conversation):
    parts = [part for message in conversation.messages for part in message.parts]
    return [part.text for part in parts if isinstance(part, Context) and part.is_output]


def pi(home, prompt):
    message = {"type": "message", "id": "1", "parentId": None, "message": {"role": "user", "content": prompt}}
    return read(home / f".pi/agent/sessions/--p--/2026_{ID}.jsonl", [{"type": "session", "id": ID}, message])


def qwen(home, *records, folder="-p"):
    linked = [{"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None} | each for n, each in enumerate(records)]
    return read(home / f".qwen/projects/{folder}/chats/{ID}.jsonl", linked)


def qwen_prompt(text, **fields):
    return {"type": "user", "message": {"parts": [{"text": text}]}, **fields}


def qwen_system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def test_pi_names_a_skill_that_was_run_with_no_request(home):
    assert pi(home, '<skill name="tidy" location="/s">\nTidy up.\n</skill>').title == "/skill:tidy"


def test_pi_names_an_attached_file(home):
    conversation = pi(home, '<file name="/p/a.csv">\n1,2\n</file>\nImport this')
    assert (conversation.title, copied_context(conversation)) == ("Import this", ["Attached: /p/a.csv"])


def test_copilot_names_attachments_and_knows_its_schedules(home):
    attachments = [
        {"type": "directory", "path": "/p/src", "displayName": "src"},
        {"type": "selection", "filePath": "/p/a.py"},
        {"type": "github_reference", "url": "https://example.com/7"},
        {"type": "blob", "displayName": "b.pdf", "mimeType": "application/pdf", "data": "AA=="},
    ]
    prompt = {"type": "user.message", "data": {"content": "Go", "attachments": attachments}}
    events = [{"type": "session.start"}, prompt, {"type": "session.schedule_created"}]
    conversation = read(home / f".copilot/session-state/{ID}/events.jsonl", events)
    names = ["/p/src", "/p/a.py", "https://example.com/7", "b.pdf"]
    assert copied_context(conversation) == [f"Attached: {name}" for name in names]
    assert conversation.skipped == {"document (application/pdf)": 1}


@pytest.mark.parametrize(("was_sent", "prompt"), [(True, "/review a.py"), (False, "Look closely")])
def test_qwen_puts_back_only_a_command_that_was_sent_to_the_model(home, was_sent, prompt):
    command = qwen_system("slash_command", phase="invocation", rawCommand="/review a.py", sentToModel=was_sent)
    conversation = qwen(home, command, qwen_prompt("Look closely"), qwen_prompt("Thanks"))
    assert (conversation.title, texts(conversation.messages)) == (prompt, [prompt, "Thanks"])


@pytest.mark.parametrize(
    ("ending", "typed"),
    [("", "/tidy"), ("<skill-args-file>f</skill-args-file>\n<skill-args>a < b</skill-args>\n", "/tidy a < b")],
)
def test_qwen_reads_a_headless_skill_as_its_command(home, ending, typed):
    skill = f"Base directory for this skill: /skills/tidy\nImportant: use it.\n\nTidy up.\n{ending}"
    assert texts(qwen(home, qwen_prompt(skill)).messages) == [typed]


def test_qwen_reads_a_goal_once(home):
    snapshot = {"goal": {"objective": "Be fast"}}
    states = [qwen_system("goal_state", cause=cause, snapshot=snapshot) for cause in ("create", "pause")]
    assert texts(qwen(home, *states).messages) == ["/goal Be fast"]


@pytest.mark.parametrize(("folder", "workspace"), [("-new-app", "/new/app"), ("-old", "/old")])
def test_qwen_follows_a_move_only_if_the_file_moved(home, folder, workspace):
    records = [qwen_prompt("Go", cwd="/old"), qwen_prompt("On", cwd="/new/app")]
    assert qwen(home, *records, folder=folder).workspace == workspace


def test_cursor_names_attached_files_and_folders():
    context = {"fileSelections": [{"uri": {"path": "/p/a.py"}}], "folderSelections": [{"relativePath": "src"}]}
    editor.Editor().chat(ID, editor.prompt("Go", context=context))
    assert copied_context(segue.read(ID)) == ["Attached: /p/a.py", "Attached: src"]


def test_codebuddy_reads_a_bare_command_and_a_goal():
    expanded = "<command-message>tidy</command-message> <command-name>/tidy</command-name>\nTidy up."
    notice = 'A session-scoped Stop hook is now active with condition: "Be fast". Briefly acknowledge the goal.'
    file = CodeBuddyFile().user([{"type": "input_text", "text": expanded, "providerData": {"content": "/tidy"}}])
    file.user(notice, providerData={"isMeta": True})
    assert texts(file.read().messages) == ["/tidy", "/goal Be fast"]
