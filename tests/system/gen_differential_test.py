"""Both generators' tracers get the same calls, and must give the same packets."""

import unittest

from tracer_kit import needs, seeds
from tracer_twins import Twins


@needs("barectf", "babeltrace2", "cc", "g++")
class Differential(unittest.TestCase):
    def check(self, version):
        for seed in seeds(3):
            with self.subTest(seed=seed):
                twins = Twins(2 * seed + version, version)
                twins.compare(self).check_warnings(f"{twins.prefix}.c")

    def test_version_2(self):
        self.check(2)

    def test_version_3(self):
        self.check(3)
