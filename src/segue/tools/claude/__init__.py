"""Claude Code: each conversation is one JSON Lines file, whose records form a tree.

`store.py` says where the files are, `records.py` what a record holds, and `tree.py` which records are live.
"""
