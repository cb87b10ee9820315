"""A small list over the screen, to choose one thing from."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen
from textual.widgets import OptionList

from segue.core.terminal import one_line


class Chooser(ModalScreen[str | None]):
    """A list of the labels in `choices`. It closes with the chosen label's key, or with None."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Back")]
    DEFAULT_CSS = """
    Chooser { align: center middle; }
    Chooser OptionList { width: 64; max-width: 95%; height: auto; max-height: 80%; border: round $primary; }
    """

    def __init__(self, question: str, choices: dict[str, str]) -> None:
        super().__init__()
        self.question = question
        self.choices = choices

    def compose(self) -> ComposeResult:
        """Build the list, titled with the question."""
        options = OptionList(*(Text(one_line(label)) for label in self.choices.values()))
        options.border_title = self.question
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Close with the chosen key."""
        event.stop()
        self.dismiss(list(self.choices)[event.option_index])
