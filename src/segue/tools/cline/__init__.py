"""Cline: one folder for each conversation, with JSON files that Cline rewrites whole.

Start with `store` (where the files are) and `parts` (what a message holds).
"""
