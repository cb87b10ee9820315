"""Threads: a conversation together with the copies that carried it on.

- `family.py` links the members by the lineage, and `hops.py` stores what else is known about each copy.
- `branches.py` says where a thread is now. `rows.py` answers that for listings, and `state.py` by reading.
- `joins.py` finds where a copy's own turns begin, and `stream.py` reads a whole thread as one conversation.
- `prune.py` removes superseded copies, after `saving.py` has put them into the store in `pruned.py`.
"""
