"""Connect to a provider of context, and disconnect. Nothing about a connection is kept in the repository."""

import os
import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from segue.context import connections
from segue.context.connections import Connection, Login
from segue.context.policy import chosen_alias
from segue.context.providers import PROVIDERS, provider_of
from segue.context.readiness import NEXT_ACTIONS, State
from segue.context.store import hiding_paths
from segue.core.errors import SegueError, suggestion
from segue.core.http import safe_address
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.session.participants import PARTICIPANTS, participant_named

MAX_NAME = 320
Ask = Callable[[str], str]


class Connected(NamedTuple):
    """A new connection. `allowed` lists the products that may receive its packets."""

    provider: str
    allowed: list[str]
    readiness: State
    next_action: str


class Disconnected(NamedTuple):
    """The result of a disconnect. `revoked` says whether the service ended the grant, or is None if there was none."""

    was_connected: bool
    revoked: bool | None


class Identity(NamedTuple):
    """A connection's account, as it was saved. This does not prove that the grant still holds."""

    provider: str
    account: str | None
    workspace: str | None
    allowed: list[str]


@hiding_paths()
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
    """Connect this machine to a provider, and log in if the provider needs an account.

    `connection` is the alias, by default the repository's. `allow` names the products that may receive packets.
    `ask` puts a question to the user, and is called for each answer that is missing.
    """
    alias = chosen_alias(WorkCopy.at(cwd), connection)
    provider = provider.strip().lower()
    if provider not in PROVIDERS:
        raise SegueError("usage", "That is not a provider of context.", suggestion(provider, list(PROVIDERS)))
    default_url = PROVIDERS[provider]
    if not default_url and (account or workspace or url or key_file):
        hint = "Leave out --account, --workspace, --url and --key-file."
        raise SegueError("usage", f"The provider {provider} has no account.", hint)
    _require_free(alias)  # before the user is asked anything

    if not allow:
        allow = _answer(None, "--allow", "Who may receive its packets (as in claude,codex)", ask).split(",")
    allowed = _products(allow)
    login = None
    if default_url:
        login = Login(
            url=safe_address(url or default_url),
            account=_answer(account, "--account", "The account that you mean to use (its email address)", ask),
            workspace=_answer(workspace, "--workspace", "Its workspace (as in the service's web address)", ask),
            key_in_file=key_file,
        )

    with connections.locked(alias):
        _require_free(alias)  # again, because another command may have connected meanwhile
        _delete_folder(alias)  # a killed command may have left files
        new = Connection(alias=alias, id=os.urandom(16).hex(), provider=provider, allowed=allowed, login=login)
        connections.save(provider_of(new).log_in(new))
    state: State = "incomplete" if login else "ready"
    return Connected(provider=provider, allowed=allowed, readiness=state, next_action=NEXT_ACTIONS["incomplete"])


@hiding_paths()
def context_disconnect(connection: str | None = None, *, cwd: Folder = None) -> Disconnected:
    """End a connection: disable it, revoke its grant, and delete its tokens, packets and feedback.

    It is disabled first, so that local access ends even if the service cannot be reached.
    """
    alias = chosen_alias(WorkCopy.at(cwd), connection)
    if not connections.folder_of(alias).folder.exists():
        return Disconnected(was_connected=False, revoked=None)
    with connections.locked(alias):
        try:
            saved = connections.load(alias)
        except SegueError:  # a damaged record must not keep its alias for ever
            _delete_folder(alias)
            return Disconnected(was_connected=True, revoked=False)
        revoked = None
        if saved:
            connections.save(replace(saved, is_enabled=False))
            revoked = _revoke(saved)
        _delete_folder(alias)
    return Disconnected(was_connected=saved is not None, revoked=revoked)


@hiding_paths()
def context_identity(connection: str | None = None, *, cwd: Folder = None) -> Identity:
    """Return a connection's saved account. The result is private, so show it only on a terminal."""
    saved = connections.enabled(chosen_alias(WorkCopy.at(cwd), connection))
    login = saved.login
    return Identity(
        provider=saved.provider,
        account=login.account if login else None,
        workspace=login.workspace if login else None,
        allowed=saved.allowed,
    )


def _revoke(connection: Connection) -> bool | None:
    """Log out, and say whether the service revoked the grant. Return None if there is no login."""
    if not connection.login:
        return None
    try:
        return provider_of(connection).log_out(connection)
    except SegueError:
        return False


def _require_free(alias: str) -> None:
    if connections.load(alias):
        raise SegueError("already_connected", "That alias is in use.", "Run segue context disconnect first.")


def _delete_folder(alias: str) -> None:
    folder = connections.folder_of(alias).folder
    if folder.exists():
        shutil.rmtree(folder)


def _answer(given: str | None, flag: str, question: str, ask: Ask | None) -> str:
    """Return the checked value of `flag`, asking the user if it was not given."""
    if given is None:
        if not ask:
            message = f"{flag} is missing, and there is no terminal to ask on."
            raise SegueError("prompt_refused", message, f"Give {flag}.")
        given = ask(question)
    answer = given.strip()
    if not answer or len(answer) > MAX_NAME or not answer.isprintable():
        raise SegueError("usage", f"{flag} must be one line of 1 to {MAX_NAME} characters.", "Give it again.")
    return answer


def _products(names: Sequence[str]) -> list[str]:
    """Return the products that these participants' names stand for. Refuse any that cannot take context."""
    products = sorted({participant_named(name).product for name in names if name.strip()})
    capable = {participant.product for participant in PARTICIPANTS if participant.mode("take_context") != "unavailable"}
    for product in products:
        if product not in capable:
            raise SegueError("invalid_participants", f"{product} cannot take context.", "Leave it out of --allow.")
    if not products:
        raise SegueError("usage", "Nobody is allowed to receive its packets.", "Give --allow, as in claude,codex.")
    return products
