"""Read and write the history that the screen draws, which is protobuf blobs that name each other by hash.

A turn names a prompt and a list of steps. A step is a reply's text, reasoning, or a call with its outcome.
`fields` has the layout of each.
"""

import difflib
import json
import uuid
from collections.abc import Callable, Iterator

from segue.conversation.calls import Edit, Read, Shell, Write, actions, tool_call
from segue.conversation.model import Message, Reasoning, Text, ToolCall, ToolResult
from segue.core.protobuf import Fields, encode
from segue.tools.cursor_cli.fields import (
    AgentTurn,
    Call,
    CallBody,
    CallOutcome,
    EditError,
    EditSuccess,
    FileArguments,
    Prompt,
    ReadResult,
    ShellArguments,
    ShellResult,
    Step,
    Turn,
    Words,
)
from segue.tools.reader import Reading
from segue.tools.writer import Draft

DIFF_HEADER_LINES = 2


def read_turn(turn: Fields, load: Callable[[bytes], Fields], reading: Reading) -> Iterator[Message]:
    """Yield a turn's messages. `load` decodes the blob with a given id."""
    if Turn.AGENT not in turn:
        reading.pass_over("shell turn" if Turn.SHELL in turn else "turn")
        return
    agent_turn = turn.message(Turn.AGENT)
    prompt = load(agent_turn.blob(AgentTurn.PROMPT))
    if typed := prompt.text(Prompt.TEXT):
        yield Message(role="user", parts=[Text(typed)])
    for step_id in agent_turn.repeated(AgentTurn.STEPS):
        step = load(step_id)
        if text := step.message(Step.REPLY).text(Words.TEXT):
            yield Message(role="assistant", parts=[Text(text)])
        elif thought := step.message(Step.REASONING).text(Words.TEXT):
            yield Message(role="assistant", parts=[Reasoning(thought)])
        elif Step.CALL in step:
            yield from _read_call(step.message(Step.CALL), reading)


def _read_call(call: Fields, reading: Reading) -> Iterator[Message]:
    """Yield a call, and then its result if it has finished. Calls of an unknown kind are counted and skipped."""
    kind = next((kind for kind in (Call.SHELL, Call.READ, Call.EDIT) if kind in call), None)
    if not kind:
        reading.pass_over("tool step")
        return
    body = call.message(kind)
    given = body.message(CallBody.ARGUMENTS)
    outcome = body.message(CallBody.OUTCOME)
    success = outcome.message(CallOutcome.SUCCESS)
    error = outcome.message(CallOutcome.EDIT_ERROR if kind == Call.EDIT else CallOutcome.ERROR)

    if kind == Call.SHELL:
        name = "Shell"
        arguments = {"command": given.text(ShellArguments.COMMAND)}
        output = _shell_output(success) + _shell_output(error)
    elif kind == Call.READ:
        name = "Read"
        arguments = {"path": given.text(FileArguments.PATH)}
        output = success.text(ReadResult.TEXT) + error.text(ReadResult.TEXT)
    else:
        name = "Edit"
        # The arguments keep only the new text, whether that was the whole file or a part of it.
        arguments = {"path": given.text(FileArguments.PATH), "new_string": given.text(FileArguments.NEW_TEXT)}
        output = success.text(EditSuccess.MESSAGE) + error.text(EditError.MESSAGE)

    call_id = call.text(Call.ID)
    yield Message(role="assistant", parts=[tool_call(call_id, name, arguments)])
    if CallBody.OUTCOME in body:
        result = ToolResult(call_id=call_id, output=output, is_error=CallOutcome.SUCCESS not in outcome)
        yield Message(role="user", parts=[result])


def _shell_output(result: Fields) -> str:
    return result.text(ShellResult.STDOUT) + result.text(ShellResult.STDERR)


def write_turns(draft: Draft, save: Callable[[bytes], bytes]) -> list[bytes]:
    """Save the turns of a draft that has no images, and return their ids. `save` stores a blob and returns its id."""
    results = draft.results()
    turns: list[list[tuple[int, bytes]]] = []  # the fields of each `AgentTurn`
    for message in draft.messages:
        texts = [part.text for part in message.parts if isinstance(part, Text)]
        if message.role == "assistant":
            steps = [_text_step(text) for text in texts]
            steps += [_call_step(part, results[part.id]) for part in message.parts if isinstance(part, ToolCall)]
            for step in steps:
                turns[-1].append((AgentTurn.STEPS, save(step)))
        elif texts:
            prompt = encode((Prompt.TEXT, "\n\n".join(texts)), (Prompt.ID, str(uuid.uuid4())))
            turns.append([(AgentTurn.PROMPT, save(prompt))])

    turn_ids = []
    for fields in turns:
        turn = encode((Turn.AGENT, encode(*fields)))
        turn_ids.append(save(turn))
    return turn_ids


def _text_step(text: str) -> bytes:
    words = encode((Words.TEXT, text))
    return encode((Step.REPLY, words))


def _call_step(call: ToolCall, result: ToolResult) -> bytes:
    match actions(call):
        case [Shell(command)]:
            kind = Call.SHELL
            arguments = encode((ShellArguments.COMMAND, command), (ShellArguments.CALL_ID, call.id))
            outcome = _shell_outcome(command, result)
        case [Read(path)]:
            kind = Call.READ
            arguments = encode((FileArguments.PATH, path))
            outcome = _read_outcome(path, result)
        case [Write(path, new) | Edit(path, _, new) as change]:
            kind = Call.EDIT
            arguments = encode((FileArguments.PATH, path), (FileArguments.NEW_TEXT, new))
            old = change.old if isinstance(change, Edit) else ""
            outcome = _edit_outcome(path, old, new, result)
        case _:  # every other call has a layout of its own, and a wrong layout would stop the chat from loading
            shown_input = json.dumps(call.input, ensure_ascii=False)
            return _text_step(f"Called {call.name} with {shown_input}\n\n{result.output}")
    body = encode((CallBody.ARGUMENTS, arguments), (CallBody.OUTCOME, outcome))
    encoded_call = encode((kind, body), (Call.ID, call.id))
    return encode((Step.CALL, encoded_call))


def _shell_outcome(command: str, result: ToolResult) -> bytes:
    details = encode(
        (ShellResult.COMMAND, command),
        (ShellResult.EXIT_CODE, 1 if result.is_error else 0),
        (ShellResult.STDOUT, result.output),
    )
    field = CallOutcome.ERROR if result.is_error else CallOutcome.SUCCESS
    return encode((field, details))


def _read_outcome(path: str, result: ToolResult) -> bytes:
    if result.is_error:
        error = encode((ReadResult.TEXT, result.output))
        return encode((CallOutcome.ERROR, error))
    success = encode(
        (ReadResult.TEXT, result.output),
        (ReadResult.LINE_COUNT, len(result.output.splitlines())),
        (ReadResult.PATH, path),
    )
    return encode((CallOutcome.SUCCESS, success))


def _edit_outcome(path: str, old: str, new: str, result: ToolResult) -> bytes:
    if result.is_error:
        error = encode((EditError.PATH, path), (EditError.MESSAGE, result.output))
        return encode((CallOutcome.EDIT_ERROR, error))
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm=""))
    signs = [line[0] for line in diff[DIFF_HEADER_LINES:]]
    success = encode(
        (EditSuccess.PATH, path),
        (EditSuccess.LINES_ADDED, signs.count("+")),
        (EditSuccess.LINES_REMOVED, signs.count("-")),
        (EditSuccess.DIFF, "\n".join(diff)),
        (EditSuccess.OLD_TEXT, old),
        (EditSuccess.NEW_TEXT, new),
        (EditSuccess.MESSAGE, result.output),
    )
    return encode((CallOutcome.SUCCESS, success))
