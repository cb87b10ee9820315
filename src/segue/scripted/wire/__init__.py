"""The providers' wire protocols, one module each. Every module has:

- `refusals(body)`: why the real API would refuse the request
- `is_main(body)`: whether the request is a step of the conversation, which as a rule means that it offers tools
- `seen(body)`: the history that it holds
- `whole(reply, body)` and `events(reply, body)`: the answer as one JSON document, and as server-sent events
- `error(failure)`: the body of an error
- `limit(resets_at)`: the body and the headers of a usage limit
"""

import json
import secrets

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
