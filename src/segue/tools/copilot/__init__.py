"""GitHub Copilot CLI: one folder for each conversation, with a log of events in the order that they happened.

Start with `store` (where the files are) and `events` (what the log holds).
"""
