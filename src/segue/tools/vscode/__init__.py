"""VS Code's Copilot Chat: one file for each conversation, in the editor's storage. Segue only reads it.

Start with `store` (where the files are), `document` (how a file is decoded) and `requests` (what a turn holds).
The format is taken from the source of VS Code and of Copilot Chat. No test runs the editor itself.
"""
