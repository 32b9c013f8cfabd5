"""The same weights in floating point: how far they stray from the exact run, and how deep the stacks are.

A *type* is a floating-point type, one of `DTYPES`. A *tick* is one update of the net, and a *step* of the
machine takes one or more. A stack is one number with digits for each symbol, so a deep stack needs more bits
than a float has. The *safe depth* is the number of symbols up to which a type cannot round.
"""

from math import log10

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tmnn.clip.encoding import Activations
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.exactness import ANY_DEPTH, safe_depth
from tmnn.clip.floats.precision import rounded_ticks
from tmnn.clip.floats.terms import Terms
from tmnn.diagnostics import counted
from tmnn.show.plots.sampling import PlottedRun
from tmnn.show.plots.style import BLUE, FAINT, GREY, INK, ORANGE, PAPER, Sheet, integer_ticks

_MOST_STEPS, _MOST_TICKS, _MOST_PRODUCTS = 500, 10_000, 30_000_000
_LOOKS = dict(zip(DTYPES, [(ORANGE, "-", 2.6), (BLUE, "--", 1.6), (INK, ":", 1.6)], strict=True))
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def measure(plotted: PlottedRun) -> tuple[list[int], dict[str, list[float]], str]:
    """Run the net exactly and in each type, until soon after every type has a neuron that is off by 1.

    It gives the deepest stack at each step, each type's error at each step, and a note on how the run ended.

    The runs advance together, tick by tick, and a step's error is the largest over its ticks. Errors are kept
    as log10, so -inf is no error, and 0 is an error of 1, at which that type's run counts as lost.
    """
    plotted.require_steps()
    net, run, last = plotted.net, plotted.start(every_neuron=True), min(plotted.max_steps, _MOST_STEPS)
    # A net with input lines first takes a tick for each symbol of the word, which is `stacks[1]`.
    input_ticks = len(plotted.stacks[1]) if net.lines else 0
    most_ticks = input_ticks + min(_MOST_TICKS, _MOST_PRODUCTS // (net.weight_count + 1))
    # `floats` has the ticks of a rounded run in each type that can hold the weights.
    fitting = {dtype: terms for dtype in DTYPES if (terms := Terms(net, dtype)).in_range}
    floats = {dtype: rounded_ticks(net, plotted.stacks, terms) for dtype, terms in fitting.items()}
    depths: list[int] = []
    logs = {dtype: [-np.inf] for dtype in floats}
    # `x` has the exact activations at each tick of the steps from 0 to `last`. `x.numerators` is keyed by
    # neuron, so the filter gives the neurons that are 1.
    for tick, x in run.each_tick(0, last, plotted.max_steps):
        if net.begins_step(filter(x.is_one, x.numerators)):
            # The run ends once every type is lost, and it has gone a fifth further than the last of them.
            lost_at = [errors.index(0) for errors in logs.values() if 0 in errors]
            seen_enough = len(lost_at) == len(logs) and len(depths) > 1.2 * max([4, *lost_at])
            if depths and (tick > most_ticks or seen_enough):
                break
            # Begin the new step's entry. That of step 0 was made before the loop.
            for errors in logs.values() if depths else ():
                errors.append(-np.inf)
            depths.append(max(map(len, net.read_stacks(x))))
        for dtype, states in floats.items():
            logs[dtype][-1] = max(logs[dtype][-1], _log_distance(x, next(states)))
    steps = counted(max(0, len(depths) - 1), "step")
    ending = f"{run.halt.verdict}: {steps}" if run.halt else f"Only the first {steps}: the run goes on."
    return depths or [0], logs, ending


def _log_distance(exact: Activations, rounded: Activations | None) -> float:
    """log10 of the largest difference in any neuron. A run that has left its type's range is off by 1.

    Such a run gives None for `rounded`. `sum([n])` is the numerator of neuron n, over its run's denominator.
    """
    if rounded is None:
        return 0
    active = exact.numerators.keys() | rounded.numerators.keys()
    # Each difference is taken as a numerator over the product of the two denominators.
    gaps = (exact.sum([n]) * rounded.denominator - rounded.sum([n]) * exact.denominator for n in active)
    largest = max(map(abs, gaps), default=0)
    return log10(largest) - log10(exact.denominator * rounded.denominator) if largest else -np.inf


def draw(sheet: Sheet, plotted: PlottedRun) -> None:
    """Two panels over the steps: each type's error above, and the depth of the deepest stack below.

    The errors are log10, so 0 is an error of 1, and ends that type's line. `floor` is below every error. A
    step with no error is drawn under it, each type in its own lane, so that the lines do not hide each other.
    """
    depths, logs, ending = measure(plotted)
    unfit = [f"{dtype} cannot hold the weights." for dtype in DTYPES if dtype not in logs]
    cut_short = "A line ends, at ×, once some neuron is off by 1." * any(0 in e for e in logs.values())
    # This takes the width and height in inches, the title, and the notes below that.
    sheet.begin(7.5, 5.4, plotted.title, [ending, *unfit, cut_short])
    upper, lower = sheet.figure.subplots(2, sharex=True, height_ratios=[2, 1])
    floor = min([log for errors in logs.values() for log in errors if log > -np.inf] + [-3]) * 1.1 - 1
    keys, lane = [], -floor / 28
    for place, (dtype, errors) in enumerate(logs.items(), 1):
        colour, dashes, width = _LOOKS[dtype]
        if 0 in errors:
            end = errors.index(0)
            del errors[end + 1 :]
            upper.plot(end, 0, "x", color=colour, markersize=8, markeredgewidth=width, clip_on=False)
        heights = np.where(np.isinf(errors), floor - place * lane, errors)
        marker = "." if len(errors) == 1 else ""
        (line,) = upper.plot(heights, color=colour, ls=dashes, lw=width, gid=dtype, marker=marker)
        first = next((step for step, log in enumerate(errors) if log > -np.inf), None)
        keys.append((line, f"{dtype}: " + ("no error" if first is None else f"rounds at step {first:,}")))
        # With input lines the safe depth counts a whole tape and not one stack, so it does not fit this
        # panel.
        if not plotted.net.lines and 0 < (safe := safe_depth(plotted.net, dtype)) < ANY_DEPTH:
            lower.axhline(safe, color=colour, ls=dashes, lw=width * 0.6)
            label = f"safe in {dtype}: {safe}"
            lower.annotate(label, (1.01, safe), xycoords=("axes fraction", "data"), va="center", size=7.5)
    _error_axis(upper, floor, lane)
    lower.fill_between(range(len(depths)), depths, color=FAINT, edgecolor=GREY, linewidth=0.6, step="mid")
    lower.set(xlabel="step", ylabel="symbols on the\ndeepest stack", xlim=(0, max(1, len(depths) - 1)))
    lower.set_ylim(bottom=0)
    integer_ticks(lower.xaxis, 8)
    integer_ticks(lower.yaxis, 4)
    if keys:
        sheet.legend(keys)


def _error_axis(axes: Axes, floor: float, lane: float) -> None:
    """Label powers of ten down to `floor`. Below it is a band for no error, with a `lane` for each type."""
    ticks = MaxNLocator(6, integer=True).tick_values(floor, 0)
    powers = [power for power in ticks if floor + lane < power <= 0]
    labels = ["10" + str(round(power)).translate(_RAISED) if power else "1" for power in powers]
    axes.set_yticks([floor - 2 * lane, *powers], ["exact", *labels])
    axes.axhspan(floor - 4 * lane, floor, color=PAPER, zorder=0)
    axes.set(ylim=(floor - 4 * lane, 1.5 * lane), ylabel="largest error in any neuron")
