"""Read Oh My Pi's requests, which are stored like Pi's."""

from segue.tools.pi.meter import PiMeter

METER = PiMeter
