"""The coding agents that Segue knows, one folder for each, and the base classes that those folders share.

`registry.py` lists the tools, and `tool.py` loads their parts:

store.py     finds conversations
reader.py    reads a conversation as messages
writer.py    writes a copy
host.py      recognises the running program, and resumes a conversation
wiring.py    connects hooks, skills and the MCP server
runner.py    runs one headless turn
"""
