"""Kimi Code: one folder for each conversation, with a JSON Lines log for each of its agents.

Start with `store` (where the files are) and `records` (what a line holds).
"""
