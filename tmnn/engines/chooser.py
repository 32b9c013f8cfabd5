"""Which level of the fast engine takes the next turn. Work is counted, not timed, so that runs repeat."""

# Every level may do one part in so many of the work, to show that it has become the best.
_SHARE = 32
# Windows are slow until they are learned, so each of their levels starts with this much work to spend.
_HEAD_START = 100_000
# A level's speed is an average over about this much of its latest work.
_MEMORY = 4_000


class Chooser:
    def __init__(self, levels: int) -> None:
        self._speeds = [0.0] * levels
        self._credits = [0.0] + [_HEAD_START] * (levels - 1)
        self._best = 0

    def choose(self) -> int:
        """The widest level that has work to spend, or else the fastest."""
        return max((level for level, credit in enumerate(self._credits) if credit > 0), default=self._best)

    def record(self, level: int, ticks: int, work: int) -> None:
        self._speeds[level] = (_MEMORY * self._speeds[level] + ticks) / (_MEMORY + work)
        self._best = self._speeds.index(max(self._speeds))
        self._credits = [credit + work / _SHARE for credit in self._credits]
        self._credits[level] -= work
        if level == self._best:
            self._credits[level] = max(0, self._credits[level])
