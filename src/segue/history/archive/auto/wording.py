"""Put the state of automatic archiving into words, for `archive auto`, `status` and `doctor`."""

from segue.conversation.labels import age
from segue.core.wording import counted
from segue.history.archive.auto.control import AutoArchive

NEEDS_A_YES = "To push this project's conversations there, run: segue archive auto on --yes"


def describe(auto: AutoArchive) -> str:
    """Describe the state in one line, without the error. The remote is not named, since its URL may name a person."""
    if not auto.enabled:
        return "off"
    if not auto.url:
        facts = ["on"]
    elif auto.covers_here:
        facts = ["on, to the remote"]
    else:
        facts = ["on, but this project is not approved for the remote"]

    if auto.succeeded_at and auto.covers_here:
        when = age(auto.succeeded_at)
        facts.append("up to date just now" if when == "now" else f"up to date {when} ago")
    if auto.waiting:
        facts.append(f"{counted(auto.waiting, 'entry', 'entries')} waiting to be sent")
    if auto.left_out:
        facts.append(f"{counted(auto.left_out, 'conversation')} removed from the remote, and not pushed again")
    return "; ".join(facts)
