"""Find the commands in a PowerShell or cmd script, and restate their removals as `rm`.

These scripts are split into words and commands, not fully parsed. So what is inside a block, such as the body of an
`if` or a `foreach`, counts as commands of the script.
"""

import os
import re
import tempfile
from collections.abc import Iterator

from segue.guard.command import PATHS, UNKNOWN, Command, Scope
from segue.guard.syntax import NODE_COST

POWERSHELL_TOKEN = r"""(?sx)
      (?P<space>   [ \t\r,]+ | `\r?\n | <\#.*?(?:\#>|\Z) | (?<!\S)\#[^\n]* )
    | (?P<literal> @'\r?\n.*?(?:\n'@|\Z) | '(?:[^']|'')*+(?:'|\Z) )
    | (?P<quoted>  @"\r?\n.*?(?:\n"@|\Z) | "(?:[^"`]|`.|"")*+(?:"|\Z) )
    | (?P<redirect> [\d*]?>>?(?:&\d|[ \t]*[^\s;|&(){}]*) )
    | (?P<end>     && | \|\| | [;|&\n(){}] )
    | (?P<bare>    (?:\$\{[^}]*+\}? | `. | [^\s,'";|&(){}>])++ )
"""
CMD_TOKEN = r"""(?sx)
      (?P<space>   [ \t\r,]+ | \^\r?\n )
    | (?P<quoted>  "[^"\n]*+"? )
    | (?P<redirect> \d?>>?(?:&\d|[ \t]*[^\s|&()]*) )
    | (?P<end>     && | \|\| | [|&\n()] )
    | (?P<bare>    (?:\^. | [^\s,"|&()>])++ )
"""
POWERSHELL_VARIABLE = r"`(?P<escaped>.)|\$\{(?P<braced>[^}]*+)\}?|\$(?P<name>[\w:]+|\()"
CMD_VARIABLE = r"\^(?P<escaped>.)|%(?P<braced>\w+)%|%+~?(?P<name>\w)"
ASSIGNED_VARIABLE = re.compile(r"\$\w+\s*=")

CHANGES_FOLDER = ("cd", "chdir", "sl", "set-location", "pushd", "push-location")
CMD_SWITCHES = r"(?i)(/{1,2}[afpqs](:-?\w+)?)+"  # Git Bash needs the slash doubled
OTHER_VALUED = ("-erroraction", "-ea", "-exclude", "-include", "-filter", "-errorvariable", "-warningaction")


def commands(script: str, scope: Scope, is_powershell: bool) -> Iterator[tuple[Command, Scope]]:
    """Yield each command of a PowerShell script, or else of a cmd script, with its shell's scope."""
    upstream: list[str] = []
    for words, ending, position in _statements(script, scope, is_powershell):
        words = _without_assignment(words, scope) if is_powershell else _without_condition(words)
        if words:
            program = words[0].lower()
            if is_powershell and program == "rm":
                words = ["Remove-Item", *words[1:]]
            stdin = _printed_text(upstream)
            if_cd_failed = scope.folder_if_cd_failed(position)
            yield Command(words, scope.cwd, stdin, tuple(upstream), if_cd_failed), scope
            _follow_folder(program, words[1:], scope, is_checked=ending in ("&&", "||"))
        upstream = words if ending == "|" else []


def as_rm(command: Command) -> list[str]:
    """Restate a `Remove-Item`, `rmdir` or `del` as an `rm`. Returns no words if it is not recursive."""
    options = []
    targets = []
    words = iter(command.words[1:])
    for word in words:
        name, _, value = word.lower().partition(":")
        if re.fullmatch(CMD_SWITCHES, word):
            options += [option for switch, option in (("/s", "-r"), ("/q", "-f")) if switch in word.lower()]
        elif not word.startswith("-"):
            targets.append(word)
        elif name in ("-path", "-literalpath") and value:
            targets.append(word.partition(":")[2])
        elif name in OTHER_VALUED and not value:
            next(words, None)
        else:
            options += _removal_options(name)
    if "-r" not in options:
        return []
    paths = [target.replace("\\", "/") for target in targets]
    return ["rm", *options, "--", *(paths or [PATHS])]  # with no path, it removes what is piped in


def _removal_options(parameter: str) -> list[str]:
    """Restate one of Remove-Item's parameters. PowerShell accepts any unique start of a name."""
    if parameter in ("-rf", "-fr"):
        return ["-r", "-f"]
    if len(parameter) > 1 and "-recurse".startswith(parameter):
        return ["-r"]
    if len(parameter) > 1 and "-force".startswith(parameter):
        return ["-f"]
    return []


def _statements(script: str, scope: Scope, is_powershell: bool) -> Iterator[tuple[list[str], str, int]]:
    """Yield the words of each statement, the punctuation that ends it, and its position."""
    scope.budget.spend(len(script))
    words: list[str] = []
    word_end = -1
    for token in re.finditer(POWERSHELL_TOKEN if is_powershell else CMD_TOKEN, script + "\n"):
        scope.budget.spend(NODE_COST)
        if token.lastgroup == "redirect":
            scope.changes.note_any_file()
        elif token.lastgroup == "end":
            if token[0] in "({|":  # what is inside may repeat, or run beside what follows
                scope.changes.note_any_file()
            if token[0] == "(" and words:  # an argument is computed, as in `Remove-Item (Get-Item x) -Recurse`
                words += [UNKNOWN, *_later_parameters(script, token.end(), scope)]
            yield words, token[0], token.start()
            words = []
        elif token.lastgroup != "space":
            is_assigned_variable = not words and ASSIGNED_VARIABLE.match(script, token.start())
            text = token[0] if is_assigned_variable else _expanded(token, scope, is_powershell)
            if words and token.start() == word_end:
                scope.budget.spend(len(words[-1]))
                words[-1] += text
            else:
                words.append(text)
            word_end = token.end()
    yield words, "", len(script)  # after a quote that is not closed


def _later_parameters(script: str, position: int, scope: Scope) -> list[str]:
    """Return the parameters that follow the first closing bracket after `position`, in the same statement."""
    rest = re.compile(r"[^)\n]*+\)+([^;|\n(){}]*)").match(script, position)
    scope.budget.spend(len(rest[0]) if rest else len(script) - position)
    return [word for word in rest[1].split() if word.startswith("-")] if rest else []


def _expanded(token: re.Match[str], scope: Scope, is_powershell: bool) -> str:
    """Return a token's text, without its quotes and with its variables replaced."""
    text = token[0]
    if token.lastgroup != "bare":
        text = text[2:-2] if text.startswith("@") else text[1:].removesuffix(text[0])
    if token.lastgroup == "literal":
        return text.replace("''", "'")

    def value_of(match: re.Match[str]) -> str:
        value = match["escaped"] or _variable(match["braced"] or match["name"] or "", scope)
        scope.budget.spend(len(value))
        return value

    text = re.sub(POWERSHELL_VARIABLE if is_powershell else CMD_VARIABLE, value_of, text)
    return os.path.expanduser(text) if text.startswith("~") and UNKNOWN not in text else text


def _variable(name: str, scope: Scope) -> str:
    name = name.upper().removeprefix("ENV:")
    if name in ("TEMP", "TMP"):
        return scope.variables.get(name) or tempfile.gettempdir()
    return scope.lookup({"USERPROFILE": "HOME", "CD": "PWD"}.get(name, name))


def _without_assignment(words: list[str], scope: Scope) -> list[str]:
    """Record `$name = value`, and return the words after the equals sign, which may be a command."""
    assignment = re.fullmatch(r"(?s)\$(\w+)(?:=(.*))?", words[0]) if words else None
    if not assignment:
        return words
    name, attached = assignment.groups()
    rest = [attached, *words[1:]] if attached is not None else words[1:]
    if attached is None and rest:
        rest[0] = rest[0].removeprefix("=")
    value = [word for word in rest if word]
    is_plain_text = len(value) == 1 and "$" not in value[0]
    scope.variables[name.upper()] = value[0] if is_plain_text else UNKNOWN
    return value


def _without_condition(words: list[str]) -> list[str]:
    """Return the command in cmd's `if exist PATH COMMAND`, `do COMMAND`, `call COMMAND` or `@COMMAND`."""
    if not words:
        return words
    words = [words[0].removeprefix("@"), *words[1:]]
    first = words[0].lower()
    if first in ("do", "else", "call"):
        return words[1:]
    if first != "if":
        return words
    condition = words[1:]
    while condition and condition[0].lower() in ("not", "/i"):
        condition = condition[1:]
    is_comparison = bool(condition) and "==" in condition[0]
    return condition[1:] if is_comparison else condition[2:]


def _follow_folder(program: str, arguments: list[str], scope: Scope, is_checked: bool) -> None:
    if program in ("popd", "pop-location"):
        scope.change_folder(scope.lookup("OLDPWD"), is_checked)
    elif program in CHANGES_FOLDER:
        operands = [word for word in arguments if not word.startswith("-") and word.lower() != "/d"]
        target = operands[0].replace("\\", "/") if operands else UNKNOWN
        scope.change_folder(target, is_checked)


def _printed_text(words: list[str]) -> str:
    """Return what a statement sends down a pipe, if it is plain text or an `echo`."""
    if words and words[0].lower() in ("echo", "write-output"):
        return " ".join(words[1:])
    return words[0] if len(words) == 1 else ""
