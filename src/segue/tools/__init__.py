"""The coding agents that Segue knows, one folder for each, and the base classes that those folders share.

`registry.py` lists the tools, and `tool.py` loads their parts:

store.py          finds conversations
reader.py         reads a conversation as messages
writer.py         writes a copy
host.py           recognises the running program, and resumes a conversation
instructions.py   names the instruction files that the tool loads
wiring.py         connects hooks, skills and the MCP server
runner.py         runs one headless turn
meter.py          counts tokens, and reads the quota
watch.py          sees a usage limit while the tool's screen is open
driver.py         sets the real program up against the scripted model
"""
