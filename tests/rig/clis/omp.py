"""Oh My Pi, a fork of Pi."""

from segue.tools.omp.driver import OmpDriver
from tests.rig.clis import pi


class Driver(pi.Driver, OmpDriver):
    interpreter = OmpDriver.interpreter
    configure = OmpDriver.configure
    is_slow = True
