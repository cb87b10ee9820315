"""Grok Build: each conversation ("session") is a folder, `sessions/<encoded workspace>/<id>/`.

- `summary.json` has the title, the workspace and the times.
- `updates.jsonl` is the record of all that happened, and is what the screen draws. Segue reads this file.
- `chat_history.jsonl` is what the model is sent next. It has no times, and a compaction replaces it.
"""
