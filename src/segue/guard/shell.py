"""Find the commands in a POSIX shell script, with their arguments as the shell would pass them."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from segue.guard.command import UNKNOWN, Command, Scope, has_wildcard
from segue.guard.expansion import expand, expand_and_split
from segue.guard.syntax import NODE_COST, Node, parse

HAS_OWN_SHELL = ("subshell", "command_substitution", "process_substitution", "function_definition")

# What is inside these may run again, later, or at the same time as what follows it.
OUT_OF_ORDER = ("while_statement", "c_style_for_statement", "function_definition", "pipeline", "process_substitution")

PRINT_OPTIONS = ("-e", "-n", "%s", "%s\\n")


class _Visit(NamedTuple):
    """A step of the walk: give a loop's variable its value, if there is an `assignment`, and then walk `node`."""

    node: Node | None
    scope: Scope
    is_in_order: bool
    assignment: tuple[str, str] | None = None


def commands(script: str, scope: Scope, is_in_order: bool = True) -> Iterator[tuple[Command, Scope]]:
    """Yield each command with its shell's scope, in the order of running, whether or not a condition would let it.

    The body of a `for` loop is walked once for each value. The walk keeps its own stack, since a chain is deep.
    """
    stack = [_Visit(parse(script, scope.budget), scope, is_in_order)]
    while stack:
        node, scope, is_in_order, assignment = stack.pop()
        scope.budget.spend(NODE_COST)
        if assignment:
            name, value = assignment
            scope.variables[name] = value
        if node is None:
            continue
        if node.type in HAS_OWN_SHELL:
            scope = scope.inner()
        is_in_background = node.next is not None and node.next.type == "&"
        if node.type in OUT_OF_ORDER or is_in_background:
            is_in_order = False

        if node.type == "for_statement":
            stack += reversed(_rounds(node, scope, is_in_order))
            continue
        if node.type == "variable_assignment":
            _assign(node, scope)
        elif node.type == "file_redirect":
            _note_write(node, scope)
        elif node.type == "command":
            yield from _commands_of(node, scope, is_in_order)
        stack += (_Visit(child, scope, is_in_order) for child in reversed(node.named_children))


def _rounds(loop: Node, scope: Scope, is_in_order: bool) -> list[_Visit]:
    """Return the visits for a `for` loop: its list, which may run commands, and then its body for each value."""
    name = "".join(node.text() for node in loop.fields("variable"))
    values = [word for node in loop.fields("value") for word in expand_and_split(node, scope)] or [UNKNOWN]
    has_known_rounds = not any(UNKNOWN in value or has_wildcard(value) for value in values)

    visits = [_Visit(child, scope, is_in_order) for child in loop.named_children if child.field != "body"]
    for body in loop.fields("body"):
        scope.budget.spend(NODE_COST * len(values))
        visits += (_Visit(body, scope, is_in_order and has_known_rounds, (name, value)) for value in values)
        # The loop may stop early, so afterwards its variable may have any of the values.
        visits.append(_Visit(None, scope, is_in_order, (name, " ".join(values))))
    return visits


def _assign(assignment: Node, scope: Scope) -> None:
    name = "".join(node.text() for node in assignment.fields("name"))
    words = [word for node in assignment.fields("value") for word in expand(node, scope)]
    scope.variables[name] = " ".join(words) if words else UNKNOWN
    if name.startswith("GIT_"):  # git may then act on other files than the guard would ask about
        scope.changes.note_any_file()


def _note_write(redirect: Node, scope: Scope) -> None:
    """Record the file that a redirection such as `> notes.txt` writes."""
    is_write = any(">" in child.type for child in redirect.children)
    destinations = redirect.fields("destination")
    if is_write and destinations:
        for word in expand(destinations[0], scope):
            scope.changes.note_write(os.path.join(scope.cwd, word))


def _commands_of(node: Node, scope: Scope, is_in_order: bool) -> Iterator[tuple[Command, Scope]]:
    """Yield the command that a node holds, and follow it if it changes folder."""
    upstream = _upstream(node)
    upstream_words = _last_line(upstream, scope) if upstream else []
    stdin = _fed_text(node, scope)
    if upstream and not stdin:
        stdin = _printed_text(upstream, upstream_words, scope)
    if any(child.type == "variable_assignment" for child in node.children):  # the assignment is walked after this
        is_in_order = False

    for words in _lines(node, scope):
        command = Command(
            words=words,
            cwd=scope.cwd,
            stdin=stdin,
            upstream=tuple(upstream_words),
            if_cd_failed=scope.folder_if_cd_failed(node.start),
            is_in_order=is_in_order,
        )
        yield command, scope
        if words[0] in ("cd", "pushd", "popd"):
            _change_folder(node, words, scope)


def _change_folder(node: Node, words: list[str], scope: Scope) -> None:
    program, *arguments = words
    operands = [word for word in arguments if word == "-" or not word.startswith("-")]
    target = operands[0] if operands else scope.lookup("HOME")
    if program == "popd" or target == "-":
        target = scope.lookup("OLDPWD")
    is_checked = node.next is not None and node.next.type == "||"  # as in `cd build || exit`
    scope.change_folder(target, is_checked, worked_until=node.chain_end)


def _lines(command: Node, scope: Scope) -> list[list[str]]:
    """Return a command's words as one list, or as several if the grammar has run the next line into the command.

    The grammar does that after a long pipeline.
    """
    nodes = command.fields("name", "argument")
    for redirect in _redirects(command):  # in `git push >log --force`, the flag is parsed as a second destination
        nodes += redirect.fields("destination")[1:]
        nodes += redirect.fields("argument")

    lines: list[list[str]] = [[]]
    for node in nodes:
        if _starts_line(node):
            lines.append([])
        lines[-1] += expand_and_split(node, scope)
    return [line for line in lines if line]


def _last_line(command: Node, scope: Scope) -> list[str]:
    lines = _lines(command, scope)
    return lines[-1] if lines else []


def _starts_line(node: Node) -> bool:
    gap = node.text_since(node.previous.end) if node.previous else ""
    return "\n" in gap.replace("\\\n", "") or node.script.startswith(b"\n", node.start)


def _redirects(command: Node) -> list[Node]:
    """Return a command's redirections, with those that the grammar hangs on a list or a pipeline that it ends."""
    redirects = command.fields("redirect")
    node = command
    while node.parent and node.has_parent("list", "pipeline") and node is node.parent.named_children[-1]:
        node = node.parent
    if node.parent and node.has_parent("redirected_statement"):
        redirects += [child for child in node.parent.named_children if child.type.endswith("_redirect")]
    return redirects


def _upstream(command: Node) -> Node | None:
    """Return the command whose output is piped into this command, if there is one."""
    stage = command.parent if command.parent and command.has_parent("redirected_statement") else command
    pipeline = stage.parent
    if not pipeline or pipeline.type != "pipeline":
        return None

    before = stage.previous_named
    if not before and pipeline.parent and pipeline.has_parent("heredoc_redirect"):  # cat <<EOF | sh
        before = pipeline.parent.previous_named
    while before and before.type in ("redirected_statement", "list", "pipeline"):
        bodies = before.fields("body")
        before = bodies[0] if bodies else before.named_children[-1]
    return before if before and before.type == "command" else None


def _fed_text(command: Node, scope: Scope) -> str:
    """Return the text of a command's here-documents and here-strings."""
    texts = []
    for redirect in _redirects(command):
        if redirect.type == "herestring_redirect" and redirect.named_children:
            texts.append(expand(redirect.named_children[-1], scope)[0])
        for child in redirect.children:
            if child.type == "heredoc_body":
                scope.budget.spend(child.end - child.start)
                texts.append(child.text())
    return "\n".join(texts)


def _printed_text(command: Node, words: list[str], scope: Scope) -> str:
    """Return what `echo`, `printf` or `cat` prints. Any other command's output is not known."""
    program = words[0] if words else ""
    if program in ("echo", "printf"):
        printed = " ".join(word for word in words[1:] if word not in PRINT_OPTIONS)
        return printed.replace("\\n", "\n")
    if program == "cat":
        return _fed_text(command, scope)
    return ""
