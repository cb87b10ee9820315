"""Codex: each conversation (a "thread") is a JSON Lines file (a "rollout").

A rollout interleaves two streams: items for the model, and events for the screen. `store.py` says where the files
are, `records.py` what a record holds, and `history.py` how forks and rewinds spread a thread over several files.
"""
