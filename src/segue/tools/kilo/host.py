"""Kilo as a running program: the variables that it sets."""

from segue.tools.opencode.host import OpenCodeHost


class KiloHost(OpenCodeHost):
    """Recognises Kilo as the caller, and resumes its conversations with OpenCode 1's flags."""

    id_variable = "KILO_SESSION_ID"  # set by Segue's plugin
    marker = "KILO_PID"
    other_variables = ("KILO", "KILO_RUN_ID", "KILO_PROCESS_ROLE", "AGENT")
    borrowed_variables = ("OPENCODE",)
    settings_variables = (
        "KILO_API_KEY",
        "KILO_CONFIG",
        "KILO_CONFIG_CONTENT",
        "KILO_CONFIG_DIR",
        "KILO_DISABLE_AUTOUPDATE",
        "KILO_DISABLE_DEFAULT_PLUGINS",
        "KILO_DISABLE_MODELS_FETCH",
        "KILO_TELEMETRY_LEVEL",
    )


HOST = KiloHost
