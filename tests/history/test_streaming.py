"""`show` prints a conversation without holding it, and prints what the library returns whole."""

import json
import sys
import tracemalloc

import pytest

import segue
from segue.cli.main import main
from segue.conversation.render import render
from segue.conversation.transcript import transcript
from segue.core.serialize import plain, to_json
from tests.support import run, run_json

TURNS = 300


class Counter:
    """A stream that keeps only the length of what it is given."""

    length = 0

    def write(self, text):
        self.length += len(text)

    def writelines(self, texts):
        for text in texts:
            self.write(text)

    def isatty(self):
        return False

    def flush(self):
        pass


@pytest.mark.parametrize("flags", ["", "--json", "--format html --json", "--format transcript", "--thread"])
def test_a_long_conversation_is_never_held_whole(source, monkeypatch, flags):
    monkeypatch.setattr("segue.tools.claude.tree.HELD", 0)  # the reader keeps up to this many bytes
    reply = "grey heron " * 3000
    for _ in range(TURNS):
        source.turn("Go on", reply)
    size = TURNS * len(reply)
    words = ["show", source.id, *flags.split()]
    output = Counter()
    monkeypatch.setattr(sys, "stdout", output)
    main([*words, "--count", "1"])  # so that imports and the usage cache are not measured

    tracemalloc.start()
    status = main(words)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (status, output.length > size) == (0, True)
    assert peak < size / 3


@pytest.mark.parametrize("at", [0, 1, 99])
def test_the_pieces_add_up_to_the_whole(source, at):
    source.turn('Use PASSWORD=letmein and "é" \U0001f426', "a\x7f\u2028\n\nb")
    with source.path.open("a") as file:
        file.write("damaged\n")
    whole = segue.read(source.id, at=at)
    show = ("show", source.id, "--at", str(at))

    printed = run_json(*show)
    del printed["spent"]
    assert printed == json.loads(to_json(whole))
    assert run(*show, "--format", "transcript").stdout == to_json(plain(transcript(whole)), indent=1) + "\n"
    facts = segue.conversation_cost(source.id).facts()
    assert run_json(*show, "--format", "html")["content"] == render(whole, "html", more_facts=facts)
