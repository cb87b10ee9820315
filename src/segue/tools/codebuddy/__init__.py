"""CodeBuddy Code: one JSON Lines file for each conversation, whose records form a tree.

Start with `store` (where the files are) and `records` (what a line holds). WorkBuddy stores the same files.
"""
