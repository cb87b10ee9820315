"""SQL that destroys a table's data."""

import re

from segue.guard.command import Command

CLIENTS = frozenset(
    "psql pgcli mysql mycli mariadb sqlite3 sqlite litecli duckdb sqlcmd sqlplus clickhouse clickhouse-client"
    " cockroach usql turso bq snowsql".split()
)

# These run SQL only if their arguments name a client, or one of their own commands for that.
CARRIERS = frozenset("docker docker-compose podman kubectl heroku wrangler prisma python python3 rails".split())
CARRIERS_SQL_COMMANDS = frozenset(("dbshell", "dbconsole", "execute", "pg:psql"))

ATTACHED_OPTION = r"^(-[ceQq](?=\w)|--[\w-]+=)"  # as in -e'drop table x' or --command=...
STRINGS_AND_COMMENTS = r"(?s)'[^']*'|--\s[^\n]*|/\*.*?(?:\*/|\Z)"
DROP = r"(?i)\bdrop\s+(table|database|schema)\b"

# Only at the start of a statement, since TRUNCATE is also a function, a privilege and a journal mode.
TRUNCATE = r"(?i)(^|;|\b(begin|then|else|loop)\b)\s*+truncate\s++[^\s(]|\btruncate\s+table\b"

DROP_REASON = "Dropping a table destroys its data. Rename it, or write a migration for the user to run."
TRUNCATE_REASON = "TRUNCATE destroys a table's data. Delete only the rows that you mean, or ask the user to run it."


def judge_sql(command: Command) -> str | None:
    """Return why a command that drops or empties a table is denied, or None for any other command."""
    if command.words[0] == "dropdb":
        return DROP_REASON
    for text in _sql_texts(command):
        sql = re.sub(ATTACHED_OPTION, "", text)
        statements = re.sub(STRINGS_AND_COMMENTS, " ", sql)
        if re.search(DROP, statements):
            return DROP_REASON
        if re.search(TRUNCATE, statements):
            return TRUNCATE_REASON
    return None


def _sql_texts(command: Command) -> list[str]:
    """Return the texts that a command may run as SQL."""
    program, *arguments = command.words
    is_typed_into_shell = program.lower() == "drop" or program == "TRUNCATE"  # `truncate` is a program for files
    if is_typed_into_shell:
        return [" ".join(command.words)]
    carries_client = program in CARRIERS and not (CLIENTS | CARRIERS_SQL_COMMANDS).isdisjoint(arguments)
    if program in CLIENTS or carries_client:
        return [*arguments, command.stdin]
    return []
