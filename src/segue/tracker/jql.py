"""Build the queue's query. A repository's own JQL goes in brackets that it cannot close."""

import re

MAX_LENGTH = 2000
STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


def split(jql: str) -> tuple[str, str]:
    """Split a query into its condition and its sort order.

    Raises ValueError, with a phrase that says what is wrong, if the query could break out of brackets.
    """
    if len(jql) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    # Outside strings, make all white space plain: pasted text may have no-break spaces.
    jql = re.sub(rf"({STRING})|\s+", lambda match: match[1] or " ", jql)
    # Blank out the strings but keep their length, so that a position is the same in both texts.
    masked = re.sub(STRING, lambda match: "_" * len(match[0]), jql)
    if re.search(r"""["'\\]""", masked):
        raise ValueError("has an unclosed quote, or a backslash outside quotes")

    order_by = re.search(r"\border\s+by\b", masked, re.IGNORECASE)
    condition_end = order_by.start() if order_by else len(jql)
    order_start = order_by.end() if order_by else len(jql)
    if not _brackets_pair(masked[:condition_end]) or ")" in masked[order_start:]:
        raise ValueError("has brackets that do not pair")
    return jql[:condition_end].strip(), jql[order_start:].strip()


def open_issues(project: str, jql: str) -> str:
    """Return the query for a project's open issues, narrowed and sorted by the repository's `jql`."""
    condition, order = split(jql)
    # The key is quoted, because keys such as DO and INT are reserved words.
    query = f'project = "{project}" AND statusCategory != Done'
    if condition:
        query += f" AND ({condition})"
    return f"{query} ORDER BY {order or 'updated DESC'}"


def _brackets_pair(text: str) -> bool:
    """Say whether every bracket is closed, and none is closed before it is opened."""
    depth = 0
    for character in text:
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        if depth < 0:
            return False
    return depth == 0
