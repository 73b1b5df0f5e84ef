"""How much more the solver may do: a count of work, which makes it repeatable, or else a time limit."""

import time

DEFAULT_WORK = 60e9  # units of about a nanosecond each
SAMPLING_SHARE = 0.25  # of the whole, kept for the lower bound


class Budget:
    def __init__(self, time_limit: float | None) -> None:
        self._time_limit, self._start, self._spent = time_limit, time.monotonic(), 0.0
        self.stopped = False

    def spend(self, work: float) -> None:
        self._spent += work

    @property
    def left(self) -> float:
        if self.stopped:
            return 0.0
        if self._time_limit is None:
            return DEFAULT_WORK - self._spent
        elapsed = time.monotonic() - self._start
        return (self._time_limit - elapsed) * (self._spent + 1e9) / (elapsed + 1)

    @property
    def reserve(self) -> float:
        """What the upper bound must leave for the lower."""
        return SAMPLING_SHARE * max(self._spent + self.left, 0)
