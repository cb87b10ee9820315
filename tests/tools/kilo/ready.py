def ready(home, workspace, cli):
    """The program is all that is needed: it makes its database on the first import."""
    cli("kilo")
