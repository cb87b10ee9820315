"""`segue selftest`: try each installed tool in a sandbox, against the scripted model."""
