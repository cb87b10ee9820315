"""Start a job, at most once for an alias."""

from collections.abc import Iterable

from segue.core.http import ServiceError
from segue.remote import inputs
from segue.remote.inputs import Folder
from segue.remote.observing import look
from segue.remote.provider import Order, Provider
from segue.remote.providers import admitted, connect, never_happened, provider_named, require_allowed
from segue.remote.record import Job, Slot, changed
from segue.remote.status import JobStatus, projection


def remote_dispatch(
    alias: str,
    *,
    repo: str,
    input_file: Folder = None,
    text: str | None = None,
    max_acu_limit: int = inputs.DEFAULT_ACUS,
    secrets: Iterable[str] = (),
    provider: str | None = None,
    state_dir: Folder = None,
    apply: bool = False,
    cwd: Folder = None,
) -> JobStatus:
    """Repeated with the same terms, it only looks. `cwd` is the repository whose settings decide the role."""
    provider, repo, named = provider_named(provider), inputs.repository_of(repo), inputs.secrets_of(secrets)
    inputs.plain_name(alias, "alias")
    inputs.check_budget(max_acu_limit)
    inputs.check_source(input_file, text)
    if not apply:
        return projection(provider, "not_applied")
    provider = admitted(provider, alias, state_dir, cwd)
    order = Order(inputs.text_of(input_file, text, cwd), repo, max_acu_limit, named)
    terms = {"task": order.text, "repository": repo.lower(), "budget": str(max_acu_limit)}
    terms["set of secrets"] = " ".join(named)
    slot = Slot(alias, state_dir)
    with slot.locked():
        if job := slot.find():
            if job.provider != provider:
                raise changed("provider")
            job.require_same(terms)
            look(job, slot, connect(job, slot))
        else:
            job = Job(provider)
            job.terms = {name: job.fingerprint(term) for name, term in terms.items()}
            require_allowed(job)
            _create(job, slot, connect(job, slot), order)
        return job.status()


def _create(job: Job, slot: Slot, provider: Provider, order: Order) -> None:
    slot.save(job)  # from here on, whatever stops this process, the alias is taken
    try:
        job.id, job.reason = provider.create(order, job.tag, job.first_request), "starting"
    except ServiceError as error:
        if never_happened(error):
            slot.forget()
            raise
    else:
        slot.save(job)
