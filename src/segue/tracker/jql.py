"""The queue's query. A repository's own JQL goes in brackets that it cannot close."""

import re

MAX_LENGTH = 2000
STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


def split(jql: str) -> tuple[str, str]:
    """Its condition and its sort order. A ValueError says what is wrong with it."""
    if len(jql) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    jql = re.sub(rf"({STRING})|\s+", lambda found: found[1] or " ", jql)  # pasted text may have no-break spaces
    bare = re.sub(STRING, lambda text: "_" * len(text[0]), jql)
    if re.search(r"""["'\\]""", bare):
        raise ValueError("has an unclosed quote, or a backslash outside quotes")
    order = re.search(r"\border\s+by\b", bare, re.IGNORECASE)
    start, end = order.span() if order else (len(jql), len(jql))
    depth = 0
    for sign in bare[:start]:
        if (depth := depth + (sign == "(") - (sign == ")")) < 0:
            break
    if depth or ")" in bare[end:]:
        raise ValueError("has brackets that do not pair")
    return jql[:start].strip(), jql[end:].strip()


def open_issues(project: str, jql: str) -> str:
    condition, order = split(jql)
    narrower = f" AND ({condition})" if condition else ""
    # Quoted, since keys such as DO and INT are reserved words.
    return f'project = "{project}" AND statusCategory != Done{narrower} ORDER BY {order or "updated DESC"}'
