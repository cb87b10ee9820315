"""CodeBuddy IDE and its editor extension: one folder for each conversation, with a JSON file for each message.

Start with `store` (where the folders are) and `records` (what a folder holds).
"""
