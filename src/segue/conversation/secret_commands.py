"""Find passwords by their position in a shell command, an SQL statement or a well-known call."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from segue.conversation.secret_literals import QUOTE, secret_at, secret_cookies
from segue.conversation.secret_shapes import Span
from segue.conversation.secret_values import ANY, ODD, RANDOM, compiled, is_secret


class _Flag(NamedTuple):
    """A flag that takes a secret in some commands. `pattern` runs from after the flag's first dash to the value."""

    commands: tuple[str, ...]
    pattern: str


_MYSQL = ("mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump")
# By the character after the first dash.
_FLAGS = {
    "p": (
        _Flag(commands=_MYSQL, pattern=r"p(?!\d+:\d)"),  # but not Docker's -p3306:3306
        _Flag(commands=("sshpass", "login", "mongo", "mongosh", "mongodump"), pattern="p ?"),
    ),
    "a": (_Flag(commands=("redis-cli",), pattern="a "),),
    "w": (_Flag(commands=("ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami"), pattern="w "),),
    "P": (_Flag(commands=("sqlcmd", "zip", "unzip"), pattern="P ?"),),
    "u": (_Flag(commands=("curl",), pattern="u ?"),),
    "b": (_Flag(commands=("curl",), pattern="b "),),
    "-": (_Flag(commands=("curl",), pattern="-(?:proxy-)?user[ =]"),),
}
_COMMAND_REACH = 400  # how far before a flag its command is looked for
_CONTINUED_LINE = r"\\\r?\n|\\\\\v\v"  # a backslash before a line break, plain or escaped
_COMMAND_SEPARATOR = r"[\n\v]|&&|[|;] "
_USER = rf"""(?:{QUOTE})?(?P<user>[^\s:"']{{0,200}}):"""
_PASSWORD = r"""[^\s"'`]{0,1000}"""
_SQL_PASSWORD_CLAUSE = (
    rb"(?:identified (?:with \w{1,40} )?by"  # MySQL
    rb"|(?:with|login|encrypted) password)"  # PostgreSQL
    rb" (?=')"
)


class _Idiom(NamedTuple):
    """A phrase with a secret at a fixed place. `pattern` ends where the secret starts.

    The pattern is tried only on text that has `sign`, in lower case.
    """

    sign: bytes
    pattern: str


_SHORT_ARGUMENT = r"[^\s|;&]{1,200}+"
_PIPED_WORD = rf"(?:echo|printf)(?: -n)? (?={_SHORT_ARGUMENT} \| [^\n\v|;&]{{0,200}}--(?:password-stdin|with-token))"
_USER_ARGUMENT = rf"\({QUOTE}[\w@.-]{{0,80}}{QUOTE}, ?(?={QUOTE})"  # the start of ("user", "password")
_IDIOMS = (
    _Idiom(sign=b"--password-stdin", pattern=_PIPED_WORD),
    _Idiom(sign=b"--with-token", pattern=_PIPED_WORD),
    _Idiom(sign=b"convertto-securestring", pattern=rf"ConvertTo-SecureString (?:-String )?(?={QUOTE})"),
    _Idiom(sign=b"htpasswd -", pattern=rf"htpasswd -[acB]{{0,3}}b[acB]{{0,3}} {_SHORT_ARGUMENT} {_SHORT_ARGUMENT} "),
    _Idiom(sign=b"vault login ", pattern=r"vault login (?!-)"),
    _Idiom(sign=b"auth=(", pattern=f"auth={_USER_ARGUMENT}"),
    _Idiom(sign=b"basicauth(", pattern=f"BasicAuth{_USER_ARGUMENT}"),
)


def idioms(text: str, lowered: bytes) -> Iterator[Span]:
    """Find passwords that no name or flag comes before, as in `echo X | docker login --password-stdin`."""
    for sign, pattern in _IDIOMS:
        if sign not in lowered:
            continue
        for phrase in compiled(pattern).finditer(text):
            if extent := secret_at(text, phrase.end(), ODD):
                yield *extent, "password"


def command_flags(text: str) -> Iterator[Span]:
    """Find passwords after flags whose meaning depends on the command, as in `mysql -pX` and `curl -u user:X`."""
    position = 0
    while (position := text.find(" -", position)) >= 0:
        position += len(" -")
        letter = text[position : position + 1]
        for commands, pattern in _FLAGS.get(letter, ()):
            if not _is_argument_of(commands, text, position):
                continue
            flag = compiled(pattern).match(text, position)
            if not flag:
                continue
            for start, end, kind in _flag_secrets(text, flag.end(), letter):
                position = end
                yield start, end, kind


def sql_passwords(text: str, lowered: bytes) -> Iterator[Span]:
    """Find passwords in statements that create or alter a database user."""
    if b"identified " not in lowered and b" password '" not in lowered:
        return
    for clause in re.finditer(_SQL_PASSWORD_CLAUSE, lowered):
        if extent := secret_at(text, clause.end(), ANY):
            yield *extent, "password"


def _flag_secrets(text: str, position: int, letter: str) -> Iterator[Span]:
    if letter == "b":
        yield from secret_cookies(text, position)
    elif letter in ("u", "-"):
        yield from _user_and_password(text, position)
    elif not text.startswith("-", position):  # otherwise the flag has no value, and another flag follows
        extent = secret_at(text, position, ANY)
        if extent:
            yield *extent, "password"


def _user_and_password(text: str, position: int) -> Iterator[Span]:
    """Find the secret in `user:password`. That is the user if an API key was given as the user."""
    login = compiled(_USER).match(text, position)
    if not login:
        return
    match = compiled(_PASSWORD).match(text, login.end())
    password = match.group().rstrip("\\") if match else ""
    if is_secret(password, ANY):
        yield login.end(), login.end() + len(password), "password"
    elif is_secret(login["user"], RANDOM):
        yield *login.span("user"), "secret"


def _is_argument_of(commands: tuple[str, ...], text: str, position: int) -> bool:
    """Say whether the flag at `position` belongs to any of `commands`."""
    before = text[max(position - _COMMAND_REACH, 0) : position]
    if not any(command in before for command in commands):
        return False
    before = compiled(_CONTINUED_LINE).sub(" ", before)
    last_command = compiled(_COMMAND_SEPARATOR).split(before)[-1]
    last_command = last_command.removeprefix("-")  # the sign of a line that a patch removes
    words = compiled(r"[\w./-]+").findall(last_command)
    if "ssh" in words or "find" in words:  # the flag is theirs, as in `sshpass -p X ssh -p 22` or `find mysql -print`
        return False
    programs = [word.split("bin/")[-1] for word in words]
    return any(program in commands for program in programs)
