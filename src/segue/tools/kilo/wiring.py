"""Connect Segue to Kilo."""

from segue.tools.opencode.wiring import OpenCodeWiring


class KiloWiring(OpenCodeWiring):
    """OpenCode's plugin, commands and MCP server, in Kilo's folders."""

    project_folder = ".kilo"
    root_settings = ("kilo.json", "kilo.jsonc")


WIRING = KiloWiring
