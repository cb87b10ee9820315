"""Oh My Pi: a fork of Pi. Its files are Pi's with some additions, so most of the code is in `pi/`.

- The first line is a `title` of fixed length, which is rewritten in place. The `session` header follows it.
- A large image is a file in `blobs/`, and its entry has `blob:sha256:HASH` in place of the data.
- A sub-agent's file is in a folder that is named after its parent's file.
"""
