"""Find Kilo's conversations in `kilo.db`."""

from segue.tools.opencode.product import Product
from segue.tools.opencode.store import OpenCodeStore

KILO = Product(
    name="kilo",
    label="Kilo",
    has_version_2=False,
    launch_variables={"KILO_NO_DAEMON": "1"},  # a running daemon would do the work, with its own database and plugins
    import_variables={
        "KILO_DISABLE_SESSION_INGEST": "1",  # making a copy must not upload it to the user's Kilo account
        "KILO_TELEMETRY_LEVEL": "off",
    },
)


class KiloStore(OpenCodeStore):
    """Kilo's data folder, which is `~/.local/share/kilo` by default."""

    product = KILO
    other_variables = ("KILO_DB",)


STORE = KiloStore
