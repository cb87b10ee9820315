"""Cursor, the editor: every chat is a set of rows in one SQLite database.

Start with `store` (where the rows are), `composer` (a chat) and `bubbles` (its messages). A chat that the database
no longer has is read from its exported transcript.
"""
