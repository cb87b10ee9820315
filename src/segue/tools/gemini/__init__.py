"""Gemini CLI: one log for each conversation, whose records are replayed in order.

Start with `store` (where the files are) and `log` (what the records mean). `parts` reads the content of a
message and `blocks` writes it. Qwen Code uses those two modules as well.
"""
