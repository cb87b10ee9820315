"""The snapshot of the released interface, and the rules for what may change.

At a release, add what is new: `scripts/sandbox python -m tests.promises.snapshot`.
That command never drops or changes an entry, and writes nothing while the interface is broken.
"""

import json
import sys
from pathlib import Path

from tests.promises.interface import describe_interface

SNAPSHOT = Path(__file__).with_name("interface.json")
# Each of these facts lists things that a later release may add to.
GROWING_LISTS = ("choices", "values", "accepts")


def read_snapshot():
    return json.loads(SNAPSHOT.read_text(encoding="utf-8"))


def find_breaks(released, current):
    """Return a sentence for each way in which one section of the interface breaks a program written for the release."""
    breaks = []
    for name, facts in released.items():
        if name not in current:
            breaks.append(f"{name} was removed")
        elif not _is_compatible(facts, current[name]):
            breaks.append(f"{name} changed from {facts} to {current[name]}")
    for name, facts in current.items():
        owner = name.partition(" :: ")[0]
        if name not in released and owner in released and facts.get("required"):
            breaks.append(f"{name} is new and required")
    return breaks


def _is_compatible(old, new):
    return all(_is_fact_kept(fact, old, new) for fact in old.keys() | new.keys())


def _is_fact_kept(fact, old, new):
    before = old.get(fact)
    after = new.get(fact)
    match fact:
        case "required":
            return before or not after
        case "default":  # an argument that becomes optional gains a default
            return fact not in old or (fact in new and before == after)
        case "nargs":
            return before == after or (before, after) in [(None, "?"), ("+", "*")]
        case "choices" | "accepts":  # an input may accept more, or stop listing choices
            return after is None or (before is not None and set(before) <= set(after))
        case "values":  # a result may gain values, or be typed as any string
            return before is None or after is None or set(before) <= set(after)
        case "types":  # a result may not gain a type, since a program would not expect it
            return "any" in before or set(after) <= set(before)
        case "minimum":
            return after is None or (before is not None and after <= before)
        case "maximum":
            return after is None or (before is not None and after >= before)
    return before == after


def with_additions(released, current):
    """Return one section of the snapshot with the new entries, facts and choices added."""
    merged = current | released
    for name in released.keys() & current.keys():
        old = released[name]
        new = current[name]
        merged[name] = new | old
        for fact in GROWING_LISTS:
            if fact in old and fact in new:
                merged[name][fact] = old[fact] + [item for item in new[fact] if item not in old[fact]]
        if old.get("required") and not new["required"]:
            merged[name] |= {fact: new[fact] for fact in ("required", "nargs") if fact in new}
    return merged


def _as_text(snapshot):
    """Format the snapshot as JSON with one entry on each line."""
    sections = []
    for section, entries in snapshot.items():
        lines = [f"    {json.dumps(name)}: {json.dumps(entries[name])}" for name in sorted(entries)]
        sections.append(f'  "{section}": {{\n' + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def main():
    if any(Path.home().iterdir()):
        sys.exit("This runs Segue, so it needs an empty home. Run it through scripts/sandbox.")
    snapshot = read_snapshot()
    for section, current in describe_interface().items():
        released = snapshot.get(section, {})
        if breaks := find_breaks(released, current):
            sys.exit("\n".join(["The snapshot was not updated. Fix these first:", *breaks]))
        snapshot[section] = with_additions(released, current)
        print(f"{section}: {len(snapshot[section]) - len(released)} new entries")
    SNAPSHOT.write_text(_as_text(snapshot), encoding="utf-8")


if __name__ == "__main__":
    main()
