"""Make and end a connection. None of it is in the repository."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from segue.context import connections
from segue.context.connections import Connection, Login
from segue.context.policy import chosen_alias
from segue.context.providers import PROVIDERS, provider_of
from segue.context.readiness import NEXT_ACTIONS, State
from segue.context.store import discreetly
from segue.core.errors import SegueError, suggestion
from segue.core.http import safe_address
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.session.participants import PARTICIPANTS, participant_named

MAX_NAME = 320
Ask = Callable[[str], str]


class Connected(NamedTuple):
    provider: str
    allowed: list[str]
    readiness: State
    next_action: str


class Disconnected(NamedTuple):
    """`revoked` says whether the service ended the grant. It is None where there was no grant."""

    was_connected: bool
    revoked: bool | None


class Identity(NamedTuple):
    """As it was saved. It is no proof that the grant still holds."""

    provider: str
    account: str | None
    workspace: str | None
    allowed: list[str]


@discreetly()
def context_connect(
    provider: str,
    connection: str | None = None,
    *,
    allow: Sequence[str] | None = None,
    account: str | None = None,
    workspace: str | None = None,
    url: str | None = None,
    key_file: bool = False,
    ask: Ask | None = None,
    cwd: Folder = None,
) -> Connected:
    """`allow` names who may receive its packets. `ask` puts a question to the user, for whatever is missing."""
    alias, provider = chosen_alias(WorkCopy.at(cwd), connection), provider.strip().lower()
    if provider not in PROVIDERS:
        raise SegueError("usage", "That is not a provider of context.", suggestion(provider, list(PROVIDERS)))
    if not (address := PROVIDERS[provider]) and (account or workspace or url or key_file):
        hint = "Leave out --account, --workspace, --url and --key-file."
        raise SegueError("usage", f"The provider {provider} has no account.", hint)
    _require_free(alias)
    allowed = _products(
        allow or _answer(None, "--allow", "Who may receive its packets (as in claude,codex)", ask).split(",")
    )
    login = None
    if address:
        login = Login(
            safe_address(url or address),
            _answer(account, "--account", "The account that you mean to use (its email address)", ask),
            _answer(workspace, "--workspace", "Its workspace (as in the service's web address)", ask),
            key_file,
        )
    with connections.locked(alias):
        _require_free(alias)
        _clear(alias)  # what a kill may have left
        new = Connection(alias, os.urandom(16).hex(), provider, allowed, login)
        connections.save(provider_of(new).log_in(new))
    state: State = "incomplete" if login else "ready"
    return Connected(provider, allowed, state, NEXT_ACTIONS["incomplete"])


@discreetly()
def context_disconnect(connection: str | None = None, *, cwd: Folder = None) -> Disconnected:
    """Local access ends first, and whatever the service says. Then its grant, packets and feedback go."""
    alias = chosen_alias(WorkCopy.at(cwd), connection)
    if not connections.folder_of(alias).folder.exists():
        return Disconnected(False, None)
    with connections.locked(alias):
        try:
            found = connections.load(alias)
        except SegueError:  # a damaged record must not keep its alias for ever
            _clear(alias)
            return Disconnected(True, False)
        revoked = None
        if found:
            connections.save(replace(found, is_enabled=False))
        if found and found.login:
            revoked = False
            with suppress(SegueError):
                revoked = provider_of(found).log_out(found)
        _clear(alias)
    return Disconnected(bool(found), revoked)


@discreetly()
def context_identity(connection: str | None = None, *, cwd: Folder = None) -> Identity:
    """Private, so for a terminal only."""
    found = connections.enabled(chosen_alias(WorkCopy.at(cwd), connection))
    account, workspace = (found.login.account, found.login.workspace) if found.login else (None, None)
    return Identity(found.provider, account, workspace, found.allowed)


def _require_free(alias: str) -> None:
    if connections.load(alias):
        raise SegueError("already_connected", "That alias is in use.", "Run segue context disconnect first.")


def _clear(alias: str) -> None:
    if (folder := connections.folder_of(alias).folder).exists():
        shutil.rmtree(folder)


def _answer(given: str | None, flag: str, question: str, ask: Ask | None) -> str:
    if given is None:
        if not ask:
            raise SegueError(
                "prompt_refused", f"{flag} is missing, and there is no terminal to ask on.", f"Give {flag}."
            )
        given = ask(question)
    if not (0 < len(answer := given.strip()) <= MAX_NAME and answer.isprintable()):
        raise SegueError("usage", f"{flag} must be one line of 1 to {MAX_NAME} characters.", "Give it again.")
    return answer


def _products(names: Sequence[str]) -> list[str]:
    products = sorted({participant_named(name).product for name in names if name.strip()})
    able = {each.product for each in PARTICIPANTS if each.mode("take_context") != "unavailable"}
    if unable := [each for each in products if each not in able]:
        raise SegueError("invalid_participants", f"{unable[0]} cannot take context.", "Leave it out of --allow.")
    if not products:
        raise SegueError("usage", "Nobody is allowed to receive its packets.", "Give --allow, as in claude,codex.")
    return products
