"""The handover note: what Segue tells the next agent at the start of a copy. No model is called.

`collect.py` watches the messages stream by, and `meaning.py` tells it what a call means. The result is a `Handover`
(`state.py`). `compose.py` writes that as text within a budget, which `shares.py` divides. `inherit.py` reads the note
of an earlier copy, so that a new note can replace it without losing anything.
"""
