"""Cursor's command-line agent: one SQLite database for each chat, made of blobs that name each other by hash.

Start with `store` (where the databases are) and `chat` (what one holds). A chat has two parallel histories:
`records` is what the model is sent, and `turns` is what the screen draws.
"""
