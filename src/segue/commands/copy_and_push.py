"""Copy conversations into another tool, and push their sources to the archive: `segue copy --push`."""

from collections.abc import Callable
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.history.archive.pushing import Push, PushOptions, check_consent, push
from segue.history.archive.setup import current
from segue.history.batch import Batch
from segue.history.copying import Copy
from segue.history.stores import find


class CopiedAndPushed(NamedTuple):
    """What was copied, and the push or the error that stopped the push."""

    copied: Copy | Batch
    push: Push | SegueError


def copy_and_push(make_copies: Callable[[], Copy | Batch], options: PushOptions) -> CopiedAndPushed:
    """Call `make_copies`, then push the source of each copy to the archive.

    A missing archive or missing consent is raised before anything is copied. A later failure of the push is returned,
    because the copies exist by then and the caller has to report them.
    """
    repository = current(options.may_prompt)
    check_consent(repository, options)

    copied = make_copies()
    copies = copied.copies if isinstance(copied, Batch) else [copied]
    try:
        sources = [find(copy.source.id, copy.source.tool) for copy in copies]
        return CopiedAndPushed(copied=copied, push=push(repository, sources, options))
    except SegueError as error:
        return CopiedAndPushed(copied=copied, push=error)
