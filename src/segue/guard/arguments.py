"""Read a command's arguments as getopt would."""

from collections.abc import Container, Iterator


class Arguments:
    """A command's options and operands.

    `valued` are the options that take a value. With `in_order`, the options end at the first operand.
    """

    def __init__(self, words: list[str], valued: Container[str] = (), in_order: bool = False) -> None:
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                if name in valued and not equals:
                    value = next(rest, "")
                self.options.append((name, value))
            elif word.startswith("-") and word != "-":
                self._read_short_options(word, rest, valued)
            else:
                self.operands.append(word)
                if in_order:
                    self.operands += rest

    def has(self, *names: str) -> bool:
        """Say whether any of these options was given. A long option may be cut short, as in `--har`."""
        for given, _ in self.options:
            may_be_cut_short = len(given) > 2
            if given in names or (may_be_cut_short and any(name.startswith(given) for name in names)):
                return True
        return False

    def values(self, *names: str) -> list[str]:
        """Return the value of each use of these options. An option that takes no value gives empty text."""
        return [value for name, value in self.options if name in names]

    def _read_short_options(self, word: str, rest: Iterator[str], valued: Container[str]) -> None:
        """Read a group such as `-rf`. An option with a value takes the rest of the word, or else the next word."""
        for position in range(1, len(word)):
            name = f"-{word[position]}"
            if name in valued:
                self.options.append((name, word[position + 1 :] or next(rest, "")))
                return
            self.options.append((name, ""))
