"""Oh My Pi, a fork of Pi."""

from segue.tools.omp.driver import OmpDriver
from tests.rig.clis import pi


class Driver(OmpDriver, pi.Driver):
    is_slow = True
