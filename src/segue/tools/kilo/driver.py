"""Run Kilo against the scripted model."""

from segue.tools.opencode.driver import OpenCode1Driver


class KiloDriver(OpenCode1Driver):
    """Kilo is a fork of OpenCode 1."""

    system_settings = (
        "/etc/kilo/*",
        "/Library/Application Support/kilo/*",
        "/Library/Managed Preferences/**/ai.opencode.managed.plist",
    )
    program = "kilo"
    plugin_library = "@kilocode/plugin"

    def configure(self) -> dict[str, str]:
        # Snapshots, the default plugins and the telemetry only cost time here.
        self.save(".config/kilo/config.json", '{"snapshot": false}')
        return super().configure() | {"KILO_DISABLE_DEFAULT_PLUGINS": "1", "KILO_TELEMETRY_LEVEL": "off"}


DRIVER = KiloDriver
