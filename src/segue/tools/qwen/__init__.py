"""Qwen Code: one JSON Lines file for each conversation, whose records form a tree.

Start with `store` (where the files are) and `records` (what a line holds). Qwen Code began as a fork of Gemini CLI,
so the content of a message is read and written by `gemini.parts` and `gemini.blocks`.
"""
