"""Fit a history into a model's window, while holding no more than a window of it in memory.

Steps are added oldest first. When they no longer fit, old tool output is shortened first, and then the oldest steps
are dropped. A turn is a prompt and every step up to the next prompt, and it loses its prompt last.
All sizes are in bytes.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from segue.conversation import marks
from segue.conversation.fidelity import Ledger
from segue.conversation.model import Image, Part, Summary, Text, ToolResult, images_in, is_prompt
from segue.conversation.repair import Step
from segue.conversation.shortening import part_size, shorten, shorten_part, text_size

OLD_OUTPUT_SIZE = 600  # what is left of old tool output
MIN_PART_SIZE = 16  # no part is shortened further than this
MIN_PART_OVERHEAD = 60  # the JSON around a part
MAX_IMAGES = 20
MAX_IMAGE_DATA = 20 * 1024 * 1024  # Anthropic takes 32 MB a request
MAX_PARTS = 8000  # OpenAI takes 16,384 items
TOO_LONG = "too long for the target's window"
SUMMARISED = "a later summary stands for it"

_Place = tuple[int, int]
"""Where a part is: the index of its message in the step, and its own index in that message."""


class Fitted(NamedTuple):
    """The part of a history that fits. `is_whole` is false if there is more to read in the source."""

    steps: list[Step]
    summary: str | None
    is_whole: bool
    prompt_count: int

    def results(self) -> Iterator[ToolResult]:
        """Yield the results of the calls."""
        for _reply, *answers in self.steps:
            for answer in answers:
                yield from (part for part in answer.parts if isinstance(part, ToolResult))


def fit(
    steps: Iterable[Step], budget: int, max_image_data: int, added_size: Callable[[Fitted], int], ledger: Ledger
) -> Fitted:
    """Keep the newest steps that fit in `budget` bytes, and record in `ledger` what was cut.

    `added_size` says how many bytes the caller will add to what is kept. It is called after the last step.
    """
    kept = _Window(budget, max_image_data, ledger)
    for message, *results in steps:
        parts: list[Part] = []
        for part in message.parts:
            if isinstance(part, Summary):
                kept.restart_from(part)
            else:
                parts.append(part)
        if parts:
            kept.add([replace(message, parts=parts), *results])

    # Making room for the handover note drops prompts, which the note then holds. So repeat until both fit.
    while (needed := added_size(kept.contents())) > budget - kept.budget:
        kept.lower_budget(budget - needed)
    return kept.finish()


class _HeldStep:
    """A step in the window, with its size and the places of the parts that were shortened."""

    def __init__(self, step: Step, part_overhead: int) -> None:
        self.messages = [replace(message, parts=list(message.parts)) for message in step]
        self.is_prompt = is_prompt(step[0])
        self.is_recent = True
        self.shortened: set[_Place] = set()
        self.size = sum(part_overhead + part_size(part) for message in step for part in message.parts)

    def parts(self) -> Iterator[tuple[_Place, Part]]:
        """Yield each part with its place."""
        for message_index, message in enumerate(self.messages):
            for part_index, part in enumerate(message.parts):
                yield (message_index, part_index), part

    def shrink(self, output_limit: int, text_limit: int) -> int:
        """Shorten every part that is over its limit, and return the bytes saved."""
        saved = 0
        for place, part in self.parts():
            shorter = shorten_part(part, output_limit, text_limit)
            if shorter != part:
                saved += self._replace_part(place, shorter)
                self.shortened.add(place)
        return saved

    def remove_image(self, image: Image) -> int:
        """Put a placeholder where an image is, and return the bytes saved."""
        for place, part in self.parts():
            if part is image:
                return self._replace_part(place, Text(marks.NO_IMAGE))
            # Images are removed oldest first, so in a result this image can only be the first.
            if isinstance(part, ToolResult) and part.images and part.images[0] is image:
                output = f"{part.output}\n{marks.NO_IMAGE}".lstrip()
                return self._replace_part(place, replace(part, output=output, images=part.images[1:]))
        raise ValueError("the image is not in this step")

    def _replace_part(self, place: _Place, part: Part) -> int:
        message_index, part_index = place
        parts = self.messages[message_index].parts
        saved = part_size(parts[part_index]) - part_size(part)
        parts[part_index] = part
        self.size -= saved
        return saved


class _Window:
    """The steps that are kept so far, and the summary that comes before them."""

    def __init__(self, budget: int, max_image_data: int, ledger: Ledger) -> None:
        self.budget = budget
        self.max_image_data = max_image_data
        self.ledger = ledger
        self.part_overhead = max(MIN_PART_OVERHEAD, budget // MAX_PARTS)  # so the budget limits the count of parts too
        self.turns: deque[deque[_HeldStep]] = deque()
        self.size = 0
        self.recent: deque[_HeldStep] = deque()  # the newest steps, whose output is still whole
        self.recent_size = 0
        self.images: deque[tuple[_HeldStep, Image]] = deque()
        self.summary: Summary | None = None
        self.summary_text: str | None = None
        self.is_whole = True

    def add(self, step: Step) -> None:
        """Add the next step, and make room for it."""
        held = _HeldStep(step, self.part_overhead)
        self._shrink_if_huge(held)

        if held.is_prompt or not self.turns:
            self.turns.append(deque())
        self.turns[-1].append(held)
        self.size += held.size
        self.recent.append(held)
        self.recent_size += held.size

        self._limit_images(held)
        self._make_room()

    def lower_budget(self, budget: int) -> None:
        """Cut what is kept to a smaller budget."""
        self.budget = budget
        self._make_room()
        self._squeeze()

    def restart_from(self, summary: Summary) -> None:
        """Replace everything so far with a summary, as the source tool did for its own model."""
        while self.turns:
            self._drop(self.turns.popleft(), SUMMARISED)
        if self.summary:
            self.ledger.drop(self.summary, SUMMARISED)
            self.is_whole = False

        self.summary = summary
        self.summary_text = shorten(summary.text, self.budget // 4)
        self.size = text_size(self.summary_text)

    def contents(self) -> Fitted:
        """Return what is kept so far."""
        held_steps = self._held_steps()
        has_shortened = self._is_summary_shortened() or any(held.shortened for held in held_steps)
        return Fitted(
            steps=[held.messages for held in held_steps],
            summary=self.summary_text,
            is_whole=self.is_whole and not has_shortened,
            prompt_count=sum(turn[0].is_prompt for turn in self.turns),
        )

    def finish(self) -> Fitted:
        """Record what was shortened, and return what is left."""
        for part in self._shortened_parts():
            self.ledger.shorten(part, TOO_LONG)
        return self.contents()

    def _held_steps(self) -> list[_HeldStep]:
        return [held for turn in self.turns for held in turn]

    def _shortened_parts(self) -> list[Part]:
        parts = []
        for held in self._held_steps():
            if held.shortened:
                parts += [part for place, part in held.parts() if place in held.shortened]
        if self.summary and self._is_summary_shortened():
            parts.append(self.summary)
        return parts

    def _is_summary_shortened(self) -> bool:
        return self.summary is not None and self.summary_text != self.summary.text

    def _make_room(self) -> None:
        while self.size > self.budget:
            made_room = self._shorten_oldest() or self._drop_oldest()
            if not made_room:
                break

    def _squeeze(self) -> None:
        """Halve the parts of the last prompt and reply until they fit, if dropping all other steps was not enough."""
        limit = self.budget
        while self.size > self.budget and limit > MIN_PART_SIZE:
            limit //= 2
            for held in self._held_steps():
                self.size -= held.shrink(limit, limit)
        if self.size > self.budget and self.turns:  # the last step has too many parts, however short they are
            self._drop([self.turns[-1].pop()], TOO_LONG)
            if not self.turns[-1]:
                self.turns.pop()

    def _shrink_if_huge(self, held: _HeldStep) -> None:
        """Limit each output in a new step to a quarter of the budget, and each text to half."""
        quarter = self.budget // 4
        half = self.budget // 2
        if held.size <= quarter:
            return
        output_limit = quarter
        if held.size > half:  # the results of parallel calls share half of the budget
            share = half // len(held.messages[-1].parts)
            output_limit = min(max(share, OLD_OUTPUT_SIZE), quarter)
        held.shrink(output_limit, text_limit=half)

    def _shorten_oldest(self) -> bool:
        """Shorten the output of the oldest step that is still whole. Return False if no step may be shortened."""
        # The newest output is spared, because the agent was working from it.
        if len(self.recent) < 2 or self.recent_size <= self.budget // 4:
            return False
        held = self.recent.popleft()
        held.is_recent = False
        self.recent_size -= held.size
        self.size -= held.shrink(OLD_OUTPUT_SIZE, text_limit=self.budget)
        return True

    def _drop_oldest(self) -> bool:
        """Drop the oldest step but a prompt, or a turn that is down to its last reply. Return False if none may go."""
        if not self.turns:
            return False
        turn = self.turns[0]
        prompt_count = 1 if turn[0].is_prompt else 0  # after a summary, a turn may have no prompt
        if len(turn) > prompt_count + 1:
            self._drop([turn[prompt_count]], TOO_LONG)
            del turn[prompt_count]
            return True
        if len(self.turns) > 1:
            self._drop(self.turns.popleft(), TOO_LONG)
            return True
        return False

    def _drop(self, held_steps: Iterable[_HeldStep], reason: str) -> None:
        """Account for steps that the caller takes out of `turns`."""
        self.is_whole = False
        for held in held_steps:
            self.size -= held.size
            if held.is_recent:
                self.recent.remove(held)
                self.recent_size -= held.size
            if self.images:
                self.images = deque((owner, image) for owner, image in self.images if owner is not held)
            for _, part in held.parts():
                self.ledger.drop(part, reason)

    def _limit_images(self, newest: _HeldStep) -> None:
        """Note the images of a new step, and remove the oldest images until one request can hold the rest."""
        for _, part in newest.parts():
            for image in images_in(part):
                self.images.append((newest, image))
        while self._has_too_many_images():
            held, image = self.images.popleft()
            self.ledger.drop(image, "too many images for one request")
            self.is_whole = False
            saved = held.remove_image(image)
            self.size -= saved
            if held.is_recent:
                self.recent_size -= saved

    def _has_too_many_images(self) -> bool:
        if len(self.images) > MAX_IMAGES:
            return True
        return sum(len(image.data) for _, image in self.images) > self.max_image_data
