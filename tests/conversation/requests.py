"""Messages as each provider's request body, part for part and with nothing mended."""

import json

from segue.conversation.images import to_url
from segue.conversation.model import Image, Text, ToolCall, ToolResult
from segue.scripted import rules


def anthropic(messages):
    def block(part):
        match part:
            case Text(text):
                return {"type": "text", "text": text}
            case Image(media_type, data):
                return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
            case ToolCall(id, name, input):
                return {"type": "tool_use", "id": id, "name": name, "input": input}
            case ToolResult(id, output, is_error, images):
                content = [block(inner) for inner in (*([Text(output)] if output else []), *images)]
                return {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error}
        raise AssertionError(part)

    return {"messages": [{"role": message.role, "content": list(map(block, message.parts))} for message in messages]}


def responses(messages):
    def item(role, part):
        match part:
            case Text(text):
                content = {"type": "input_text" if role == "user" else "output_text", "text": text}
            case Image():
                content = {"type": "input_image", "image_url": to_url(part)}
            case ToolCall(id, name, input):
                return {"type": "function_call", "call_id": id, "name": name, "arguments": _json(input)}
            case ToolResult(id, output):
                return {"type": "function_call_output", "call_id": id, "output": output}
        return {"type": "message", "role": role, "content": [content]}

    return {"input": [item(message.role, part) for message in messages for part in message.parts]}


def chat(messages):
    rows = []
    for message in messages:
        row = {"role": message.role}
        for part in message.parts:
            match part:
                case Text(text):
                    row.setdefault("content", []).append({"type": "text", "text": text})
                case Image():
                    row.setdefault("content", []).append({"type": "image_url", "image_url": {"url": to_url(part)}})
                case ToolCall(id, name, input):
                    function = {"name": name, "arguments": _json(input)}
                    row.setdefault("tool_calls", []).append({"id": id, "type": "function", "function": function})
                case ToolResult(id, output):
                    rows.append({"role": "tool", "tool_call_id": id, "content": output})
        rows += [row] if len(row) > 1 else []
    return {"messages": rows}


def gemini(messages):
    names = {part.id: part.name for message in messages for part in message.parts if isinstance(part, ToolCall)}

    def piece(part):
        match part:
            case Text(text):
                return {"text": text}
            case Image(media_type, data):
                return {"inlineData": {"mimeType": media_type, "data": data}}
            case ToolCall(id, name, input):  # the stand-in signature is one that Gemini CLI adds by itself
                call = {"id": id, "name": name, "args": input}
                return {"functionCall": call, "thoughtSignature": "skip_thought_signature_validator"}
            case ToolResult(id, output):
                return {"functionResponse": {"id": id, "name": names[id], "response": {"output": output}}}

    roles = {"user": "user", "assistant": "model"}
    return {
        "contents": [{"role": roles[message.role], "parts": list(map(piece, message.parts))} for message in messages]
    }


def _json(value):
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode().decode()


BODIES = [(rules.anthropic, anthropic), (rules.responses, responses), (rules.chat, chat), (rules.gemini, gemini)]
