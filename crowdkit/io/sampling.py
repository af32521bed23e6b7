"""Choosing frames by their times."""

import math

_CLOCK_TICK = 1e-3  # seconds; many containers round timestamps to this


class Sampler:
    """Wants the first frame at or after each multiple of `every` seconds, or all frames for 0."""

    def __init__(self, every: float) -> None:
        self.every = every
        self._due = 0.0

    def wants(self, seconds: float) -> bool:
        if seconds + _CLOCK_TICK < self._due:
            return False
        if self.every:
            self._due = self.every * (math.floor((seconds + _CLOCK_TICK) / self.every) + 1)
        return True
