"""Say what a call and its result mean for the handover, whichever tool made the call."""

import re

from segue.conversation.calls import PATCH_START, Shell, actions, patch_of, path_of
from segue.conversation.model import ToolCall, ToolResult
from segue.core.coerce import as_text, dicts

# The names that the tools give these calls, in lower case.
QUESTION_CALLS = frozenset(
    "askuserquestion ask_user ask_user_question askquestion ask_followup_question request_user_input question".split()
)
ENTER_PLAN_CALLS = frozenset({"enterplanmode", "enter_plan_mode", "plan_enter"})
EXIT_PLAN_CALLS = frozenset({"exitplanmode", "exit_plan_mode", "plan_exit"})
STOP_CALLS = frozenset({"killshell", "killbash", "taskstop", "task_stop", "stop_bash"})
POLL_CALLS = frozenset({"write_stdin", "bashoutput", "taskoutput", "read_bash"})

BACKGROUND_KEYS = ("run_in_background", "is_background", "background", "detach")
SHELL_ID_KEYS = ("task_id", "shell_id", "bash_id", "shellId", "session_id")
NOTICE_LENGTH = 400  # a tool's own notice is within this many characters of the start of a result

# Most copies need few of these patterns, so they are compiled on first use.
REFUSAL = (
    r"(?:Error: |<tool_use_error>)?"
    r"(?:The user (?:doesn't want|rejected|denied|declined)|User (?:rejected|denied|declined|cancelled)"
    r"|Permission (?:for|to use) [^\n]*denied|Plan (?:rejected|not approved|was not approved|execution was not)"
    r"|\[Operation Cancelled\])"
)
REFUSAL_WORDS = (
    r"(?is)(?:the user said|feedback|reason for the rejection):\s*"
    r"(?P<words>.+?)(?:\n\nNote: The user's next message.*)?\Z"
)
RUNNING = re.compile(
    r"(?:^Command [^\n]*background[^\n]* with ID:|^Process running with session ID) (?P<id>[\w-]+)", re.MULTILINE
)
HAS_EXITED = r"<status>(?:completed|failed|killed)|exited with (?:exit )?code"
PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
PLAN_FILE = re.compile(r"[/\\]\.\w+[/\\](?:.*[/\\])?(?:plans?[/\\][^/\\]+|plan)\.md$")  # in a tool's own folder
APPROVED_PLAN = r"(?m)^## Approved Plan[^\n]*:\n"
PLAN_OPENING = "<proposed_plan>"
PLAN_CLOSING = "</proposed_plan>"


def is_refusal(call: ToolCall, result: ToolResult) -> bool:
    """Say whether the person refused a call. Output that only reads like a refusal is not an error, so is skipped."""
    may_be_refusal = result.is_error or call.name.lower() in EXIT_PLAN_CALLS
    return may_be_refusal and re.match(REFUSAL, result.output[:NOTICE_LENGTH]) is not None


def refusal_words(result: ToolResult) -> str:
    """Return what the person typed when refusing a call, which may be nothing."""
    found = re.search(REFUSAL_WORDS, result.output)
    return found["words"].strip() if found else ""


def answer_with_questions(call: ToolCall, result: ToolResult) -> str:
    """Return the person's answer, after any question that the answer does not repeat."""
    lines = []
    for asked in dicts(call.input.get("questions")) or [call.input]:
        question = as_text(asked.get("question"))
        if question not in result.output:
            lines.append(f"The agent asked: {question}")
    return "\n".join([*lines, result.output])


def plan_in_call(call: ToolCall, result: ToolResult) -> str:
    """Return the plan that a call to leave plan mode shows. The result's text wins, since the person may edit it."""
    if heading := re.search(APPROVED_PLAN, result.output):
        return result.output[heading.end() :]
    return as_text(call.input.get("plan"))


def plan_in_reply(text: str) -> str:
    """Return the plan in a reply, for tools whose agent proposes a plan in tags instead of a call."""
    _, opening, rest = text.rpartition(PLAN_OPENING)
    plan, closing, _ = rest.partition(PLAN_CLOSING)
    return plan.strip() if opening and closing else ""


def is_plan_file(path: str) -> bool:
    """Say whether a path is a tool's own file for a plan, which the agent may write even in plan mode."""
    return PLAN_FILE.search(path) is not None


def edited_paths(call: ToolCall) -> list[str]:
    """Return the files that a call writes, edits, moves or deletes. Of shell commands, only patches are understood."""
    if call.kind in ("write", "edit") and (path := path_of(call)):
        return [path]
    text = command_of(call) if call.kind == "shell" else patch_of(call) or ""
    if PATCH_START not in text:
        return []
    return [path.strip() for path in re.findall(PATCHED_FILE, text)]


def command_of(call: ToolCall) -> str:
    """Return a shell call's command."""
    match actions(call):
        case [Shell(command, _)]:
            return command
    return ""


def background_id(call: ToolCall, result: ToolResult) -> str | None:
    """Return an id for a command that was left running, or None if the command has ended."""
    if running := RUNNING.search(result.output, 0, NOTICE_LENGTH):
        return running["id"]
    is_background = call.input.get("mode") == "async" or any(call.input.get(key) is True for key in BACKGROUND_KEYS)
    if is_background:
        return _shell_id(call) or call.id
    return None


def ended_background_id(call: ToolCall, result: ToolResult) -> str | None:
    """Return the id of the background command that a call stopped, or found to have ended."""
    name = call.name.lower()
    if name in STOP_CALLS:
        return _shell_id(call)
    if name not in POLL_CALLS:
        return None
    if name == "write_stdin":  # its result says so for as long as the process runs
        has_ended = not RUNNING.search(result.output, 0, NOTICE_LENGTH)
    else:
        has_ended = re.search(HAS_EXITED, result.output) is not None
    return _shell_id(call) if has_ended else None


def mcp_server_of(call: ToolCall) -> str | None:
    """Return the MCP server in a name such as `mcp__github__create_issue`."""
    match call.name.split("__"):
        case ["mcp", server, _, *_]:
            return server
    return None


def _shell_id(call: ToolCall) -> str | None:
    for key in SHELL_ID_KEYS:
        if key in call.input:
            return str(call.input[key])
    return None
