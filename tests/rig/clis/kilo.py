"""Kilo, a fork of OpenCode 1."""

from tests.rig.clis import opencode1


class Driver(opencode1.Driver):
    program = "kilo"
    plugin_library = "@kilocode/plugin"
    is_slow = True

    def configure(self):
        """Snapshots, the default plugins and the telemetry only cost time here."""
        settings_folder = self.home / ".config/kilo"
        settings_folder.mkdir(parents=True, exist_ok=True)
        (settings_folder / "config.json").write_text('{"snapshot": false}')
        return super().configure() | {"KILO_DISABLE_DEFAULT_PLUGINS": "1", "KILO_TELEMETRY_LEVEL": "off"}
