"""Parse a shell script into a tree whose nodes know their neighbours.

tree-sitter finds a node's parent or sibling by searching down from the root. A long `&&` chain is a deep tree, on
which that makes a walk cubic. So the tree is copied once into plain objects.
"""

import tree_sitter_bash
from tree_sitter import Language, Parser, Point, TreeCursor

from segue.guard.budget import Budget

PARSER = Parser(Language(tree_sitter_bash.language()))
CHUNK = 4096
NODE_COST = 32  # a node takes about as long to handle as this many characters


class Node:
    """A piece of the script. `start` and `end` count bytes, and `field` is its role in its parent."""

    def __init__(self, cursor: TreeCursor, script: bytes, parent: "Node | None") -> None:
        parsed = cursor.node
        assert parsed is not None
        self.type = parsed.type
        self.field = cursor.field_name
        self.start = parsed.start_byte
        self.end = parsed.end_byte
        self.script = script
        self.parent = parent
        self.children: list[Node] = []
        self.named_children: list[Node] = []  # without punctuation and keywords
        self.previous: Node | None = None
        self.next: Node | None = None
        self.previous_named: Node | None = None

        # Where the whole chain of && and || ends, if this node is a link in one.
        self.chain_end: int = parent.chain_end if parent and parent.type == "list" else self.end
        if parent:
            parent._adopt(self, parsed.is_named)

    def text(self) -> str:
        """Return this node's source."""
        return self.script[self.start : self.end].decode(errors="replace")

    def text_since(self, position: int) -> str:
        """Return the source between `position` and the start of this node."""
        return self.script[position : self.start].decode(errors="replace")

    def fields(self, *names: str) -> "list[Node]":
        """Return the children that have one of these roles."""
        return [child for child in self.children if child.field in names]

    def has_parent(self, *types: str) -> bool:
        """Say whether this node's parent is of one of these types."""
        return self.parent is not None and self.parent.type in types

    def _adopt(self, child: "Node", is_named: bool) -> None:
        if self.children:
            child.previous = self.children[-1]
            child.previous.next = child
        self.children.append(child)
        if is_named:
            child.previous_named = self.named_children[-1] if self.named_children else None
            self.named_children.append(child)


def parse(script: str, budget: Budget) -> Node:
    """Parse a script, and return its root. A syntax error gives an ERROR node, and the rest is still parsed."""
    source = script.encode(errors="replace")
    budget.spend(len(source))

    def read(offset: int, _point: Point) -> bytes:
        # The parser is slow on some broken scripts. Ending its input stops it, and the next `spend` then raises.
        return b"" if budget.is_spent() else source[offset : offset + CHUNK]

    cursor = PARSER.parse(read).walk()
    node = Node(cursor, source, parent=None)
    while True:
        budget.spend(NODE_COST)
        if cursor.goto_first_child():
            node = Node(cursor, source, parent=node)
            continue
        while not cursor.goto_next_sibling():
            if node.parent is None:
                return node
            cursor.goto_parent()
            node = node.parent
        node = Node(cursor, source, parent=node.parent)
