"""An organization's shared index of its archive, in PostgreSQL. Git stays the record, and the index can be rebuilt."""
