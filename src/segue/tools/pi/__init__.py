"""Pi: each conversation is one JSON Lines file, whose entries form a tree.

`store.py` says where the files are, and `entries.py` what an entry holds.
"""
