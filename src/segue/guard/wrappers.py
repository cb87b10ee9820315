"""See through programs that only run another: sudo, env, xargs, find, shells."""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from segue.guard import shell
from segue.guard.arguments import Arguments
from segue.guard.budget import Budget, TooComplex
from segue.guard.command import PATHS, UNKNOWN, Command, Scope

Language = Literal["posix", "powershell", "cmd"]


class Wrapper(NamedTuple):
    """How a wrapper's own arguments look: its options that take a value, and its operands before the command."""

    valued: str = ""
    operands: int = 0


MAX_DEPTH = 8
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
CONTAINERS = ("docker", "docker-compose", "podman", "kubectl")
LAUNCHERS = (["uv", "run"], ["poetry", "run"], ["pipenv", "run"], ["bundle", "exec"], ["pnpm", "exec"])
WRAPPERS = {
    "builtin": Wrapper(),
    "busybox": Wrapper(),
    "caffeinate": Wrapper(),
    "command": Wrapper(),
    "doas": Wrapper("-u -C"),
    "env": Wrapper("-u -C -S --unset --chdir --split-string"),
    "exec": Wrapper("-a"),
    "flock": Wrapper("-w -E", operands=1),
    "ionice": Wrapper("-c -n"),
    "nice": Wrapper("-n --adjustment"),
    "nohup": Wrapper(),
    "npx": Wrapper(),
    "setsid": Wrapper(),
    "stdbuf": Wrapper("-i -o -e"),
    "sudo": Wrapper("-u -g -h -p -C -D -R -T -U --user --group --chdir"),
    "time": Wrapper("-f -o"),
    "timeout": Wrapper("-s -k --signal --kill-after", operands=1),
    "unbuffer": Wrapper(),
    "xargs": Wrapper("-a -d -E -I -L -n -P -s"),
}
WINDOWS_REMOVERS = ("remove-item", "ri", "rmdir", "rd", "del", "erase")


def every_command(
    script: str, scope: Scope, language: Language = "posix", is_in_order: bool = True, depth: int = 0
) -> Iterator[Command]:
    """Yield each command of a script as it is written, and again for every wrapper taken off it.

    A program's folder and its `.exe` are taken off its name. Raises TooComplex past a limit.
    """
    if language == "posix":
        found = shell.commands(script, scope, is_in_order)
    else:
        from segue.guard import windows_shells

        found = windows_shells.commands(script, scope, is_powershell=language == "powershell")
    for command, own_scope in found:
        yield from _layers(command, own_scope, depth)


def runs_inline_script(command: Command) -> bool:
    """Say whether the command is a shell that runs its `-c` argument, whose commands `every_command` yields next."""
    return command.words[0] in SHELLS and bool(_shell_arguments(command).values("-c"))


def _layers(command: Command, scope: Scope, depth: int) -> Iterator[Command]:
    """Yield a command, and then whatever it runs."""
    if not command.words:
        return
    if depth > MAX_DEPTH:
        raise TooComplex
    scope.budget.spend(sum(map(len, command.words)) + len(command.words) + len(command.stdin))
    program = _program_name(command.words[0])
    command = command._replace(words=[program, *command.words[1:]])
    yield command

    script, language = _script_of(command)
    if script:
        inner_scope = scope.inner(UNKNOWN if program == "ssh" else command.cwd)
        yield from every_command(script, inner_scope, language, command.is_in_order, depth + 1)
    for inner in _wrapped_commands(command, scope.budget):
        yield from _layers(inner, scope, depth + 1)


def _program_name(word: str) -> str:
    name = os.path.basename(word.replace("\\", "/"))
    if name.lower().endswith(".exe") or name.lower() == "git":  # Windows and macOS find a program in any letter case
        return name.lower().removesuffix(".exe")
    return name


def _script_of(command: Command) -> tuple[str, Language]:
    """Return the script that a command hands to a shell, if any, and the script's language."""
    program, *words = command.words
    if program.lower() in ("powershell", "pwsh"):
        return _powershell_script(words) or command.stdin, "powershell"
    if program.lower() in ("iex", "invoke-expression"):
        return " ".join(words) or command.stdin, "powershell"
    if program.lower() == "cmd":
        for position, word in enumerate(words):
            if word.lower() in ("/c", "//c", "/k", "//k"):
                return _rejoined(words[position + 1 :]), "cmd"
    return _posix_script(command), "posix"


def _posix_script(command: Command) -> str:
    program, *words = command.words
    if program in SHELLS:
        return _shell_script(command)
    if program in ("su", "runuser", "script", "flock"):
        return "".join(Arguments(words, ("-c", "--command")).values("-c", "--command"))
    if program == "trap":
        return words[0] if words else ""
    if program in ("eval", "watch"):
        return " ".join(Arguments(words, ("-n",), in_order=True).operands)
    if program == "ssh":
        host_and_command = Arguments(words, ("-i", "-p", "-o", "-l", "-F", "-J"), in_order=True).operands
        return " ".join(host_and_command[1:]) or command.stdin
    if program in CONTAINERS:
        return _container_script(command)
    if command.words[:3] == ["git", "submodule", "foreach"]:
        return " ".join(Arguments(words[2:], in_order=True).operands)
    return ""


def _shell_arguments(command: Command) -> Arguments:
    return Arguments(command.words[1:], ("-o", "-O", "--rcfile"), in_order=True)


def _shell_script(command: Command) -> str:
    """Return what a POSIX shell runs: its `-c` argument, or else its input. A script file is not read."""
    given = _shell_arguments(command)
    if given.values("-c"):
        return given.operands[0] if given.operands else ""
    only_checks_syntax = given.values("-n")
    runs_file = given.operands and not given.values("-s")
    return "" if only_checks_syntax or runs_file else command.stdin


def _container_script(command: Command) -> str:
    """Return a script for a container's shell if it may destroy data. The container's files are its own."""
    for position, word in enumerate(command.words):
        if word in SHELLS:
            script = _shell_script(command._replace(words=command.words[position:]))
            return script if re.search(r"(?i)\b(drop|truncate)\b", script) else ""
    return ""


def _powershell_script(words: list[str]) -> str:
    """Return what PowerShell is told to run. Any start of a parameter's name will do, and `-Command` is implied."""
    rest = iter(words)
    for word in rest:
        parameter = word.lower()
        if not parameter.startswith("-") or parameter == "-":
            return _rejoined([word, *rest])
        if "-command".startswith(parameter):
            return _rejoined(list(rest))
        if "-encodedcommand".startswith(parameter) or parameter == "-ec":
            import base64

            return base64.b64decode(next(rest, "") + "==").decode("utf-16-le", "replace")
        if parameter.startswith(("-ex", "-ep", "-w", "-in", "-o")):  # these take a value
            next(rest, None)
    return ""


def _rejoined(words: list[str]) -> str:
    """Put the arguments of a Windows shell together again. A single argument is the whole script."""
    if len(words) == 1:
        return words[0]
    return " ".join(f'"{word}"' if " " in word else word for word in words)


def _wrapped_commands(command: Command, budget: Budget) -> Iterator[Command]:
    """Yield the commands that a wrapper starts without a shell."""
    program, *words = command.words
    if command.words[:2] in LAUNCHERS:
        yield command._replace(words=Arguments(words[1:], ("--with", "--python"), in_order=True).operands)
    elif program == "find":
        yield from _find_actions(command, budget)
    elif program in WRAPPERS:
        yield from _unwrapped(command, WRAPPERS[program], budget)
    elif program.lower() in WINDOWS_REMOVERS:
        from segue.guard.windows_shells import as_rm

        yield command._replace(words=as_rm(command))


def _unwrapped(command: Command, wrapper: Wrapper, budget: Budget) -> Iterator[Command]:
    program, *words = command.words
    given = Arguments(words, wrapper.valued.split(), in_order=True)
    inner_words = given.operands[wrapper.operands :]
    if program == "command" and given.has("-v", "-V"):  # it only looks the program up
        return
    if program == "xargs":
        inner_words = _with_piped_items(inner_words, command, given, budget)
    elif program in ("env", "sudo"):
        split_string = " ".join(given.values("-S", "--split-string")).replace("'", "").replace('"', "")
        inner_words = _without_assignments(split_string.split() + inner_words)
        command = command._replace(cwd=os.path.join(command.cwd, *given.values("-C", "-D", "--chdir")))
    yield command._replace(words=inner_words)


def _without_assignments(words: list[str]) -> list[str]:
    for position, word in enumerate(words):
        if "=" not in word:
            return words[position:]
    return []


def _with_piped_items(words: list[str], xargs: Command, given: Arguments, budget: Budget) -> list[str]:
    """Return the command that `xargs` builds from `words` and its input."""
    if xargs.upstream and xargs.upstream[0] == "find":
        items = _found_by(list(xargs.upstream), budget)
    else:
        items = xargs.stdin.split() or [PATHS]
    placeholders = given.values("-I")
    return _filled(words, placeholders[0], items, budget) if placeholders else words + items


def _find_actions(find: Command, budget: Budget) -> Iterator[Command]:
    """Yield what a `find` command does to its results: `-delete` as an `rm`, and each `-exec`."""
    words = find.words
    if "-delete" in words and "-empty" not in words:
        yield find._replace(words=["rm", "-rf", "--", *_found_by(words, budget)])
    for position, word in enumerate(words):
        if word not in ("-exec", "-execdir"):
            continue
        budget.spend(len(words))
        action = words[position + 1 :]
        end = next((index for index, part in enumerate(action) if part in (";", "+")), len(action))
        results = _found_by(words[: position + 1], budget)
        yield find._replace(words=_filled(action[:end], "{}", results, budget))


def _found_by(find: list[str], budget: Budget) -> list[str]:
    """Return patterns that stand for what a `find` command finds."""
    starts = []
    for word in find[1:]:
        if word.startswith(("-", "(", "!")):
            break
        starts.append(word)
    names = _names_sought(find)
    budget.spend(len(names) * sum(map(len, find)))
    return [os.path.join(start, name) for start in starts or ["."] for name in names]


def _names_sought(find: list[str]) -> list[str]:
    """Return the name patterns to which a `find` command's results are limited, or `*` if they are not limited."""
    tests = find
    for position, word in enumerate(find[:-1]):
        if word == "-prune" and find[position + 1] == "-o":  # what comes before is skipped, not found
            tests = find[position + 2 :]
            break

    names = []
    for position, word in enumerate(tests[:-1]):
        is_negated = position > 0 and tests[position - 1] in ("!", "-not")
        if word in ("-name", "-iname") and not is_negated:
            names.append(tests[position + 1])
    alternatives = tests.count("-o") + 1
    return names if len(names) >= alternatives else ["*"]


def _filled(words: list[str], placeholder: str, items: list[str], budget: Budget) -> list[str]:
    """Put `items` in the place of a placeholder. Inside a longer word, the first item stands for all."""
    filled = []
    size_of_items = sum(map(len, items))
    for word in words:
        budget.spend(word.count(placeholder) * size_of_items)
        if word == placeholder:
            filled += items
        else:
            filled.append(word.replace(placeholder, items[0]))
    return filled
