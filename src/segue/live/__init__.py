"""`segue open`: run a tool's own screen, and hand the conversation to the next tool at a usage limit."""
