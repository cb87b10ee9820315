"""OpenCode: one SQLite database holds every workspace's conversations ("sessions").

Versions 1 and 2 each have their own tables in it, which `session.py` describes. Segue only reads the database. To add
or delete a copy, it runs OpenCode's own program.
"""
