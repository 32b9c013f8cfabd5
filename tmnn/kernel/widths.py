"""Choosing the width of the kernel's blocks as a run goes. That changes the speed, never the result.

The right width differs by machine: it must fit the pattern that repeats on the tape, and a wrong one gains
little. So now and then each width gets a short trial, and the best runs for much longer. Work is counted and
not timed, so that a run takes the same course every time.
"""

from collections.abc import Callable, Generator

_WIDTHS = (0, 2, 3, 4, 5, 6, 7, 8, 12, 18)
_BITS_IN_A_BLOCK = 64
_FIRST_TRIAL = 2**12
# The best width runs for this many times a trial's work. The next trials are so many times as long,
# since wide blocks learn slowly.
_REIGN, _GROWTH = 128, 4


def schedule(bits: int, cells: Callable[[], int]) -> Generator[tuple[int, int], int, None]:
    """Yield a width and how much work to do with it. The caller sends back the ticks that this achieved."""
    best, trial = 0, _FIRST_TRIAL
    yield best, 4 * trial
    while True:
        # Cutting the stacks afresh visits every cell, so trials wait until they would repay that.
        if trial >= cells():
            ticks = {}
            for width in _WIDTHS:
                if width * bits <= _BITS_IN_A_BLOCK and cells() <= 16 * trial:
                    ticks[width] = yield width, trial
            best = max(ticks, key=ticks.__getitem__)
        yield best, _REIGN * trial
        trial *= _GROWTH
