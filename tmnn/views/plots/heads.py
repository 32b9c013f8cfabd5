"""Where each head stands, from the network alone.

Two stacks do not tell. Popping an empty stack changes nothing, so when a tape has grown between two
looks, either end may have grown. So a twin of the run gets a *ruler*: more blanks under each right stack.
The machine cannot tell, but the stack's bottom now stays put, and its depth is a position. That holds for
as long as the twin's stack is deeper than the original's. Once it is not, try a longer ruler.

On `universal` and `bounded`, blanks at a bottom leave no trace, so another symbol marks the ruler's end.
A head moves at most a cell a step, so the twin can always be stopped before it would read that mark.
"""

from tmnn.diagnostics import TmnnError
from tmnn.engines.run import Simulator
from tmnn.levels.advice import advice_stack
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.tapes import Stacks, halves, is_left
from tmnn.views.plots.scene import Sample, Scene

_SHORTEST_RULER = 64


def head_cells(scene: Scene, sample: Sample) -> list[list[int]]:
    """For each row, each head's cell. Cell 0 is the first of what was loaded on that tape."""
    if 0 not in sample.rows:  # Positions are counted from there.
        rows = {0: scene.read(scene.start(), 0).stacks, **sample.rows}
        return head_cells(scene, sample._replace(rows=rows))[1:]
    if scene.net.bits:  # Such a net would feel a ruler, and needs none, as its stacks never hold a blank.
        return _cells(scene, [list(map(len, stacks[1::2])) for stacks in sample.rows.values()])
    if scene.net.lines and scene.net.tapes > 1:
        hint = "compile without --io lines"
        raise TmnnError("with input lines, only one tape's head can be followed", hint)
    widest = max(len(left) + len(right) for stacks in sample.rows.values() for left, right in halves(stacks))
    length = _SHORTEST_RULER
    while (depths := _depths(_twin(scene, length), sample, length)) is None:
        length = max(4 * length, widest + _SHORTEST_RULER)
    return _cells(scene, depths)


def _cells(scene: Scene, depths: list[list[int]]) -> list[list[int]]:
    starts = [len(left) + depth for left, depth in zip(scene.stacks[::2], depths[0], strict=True)]
    return [[start - depth for start, depth in zip(starts, row, strict=True)] for row in depths]


def _twin(scene: Scene, length: int) -> Scene:
    net, stacks = scene.net, list(scene.stacks)
    if net.advice:
        stacks[advice_stack(net.advice.tape)] = net.read_advice()
        scene = scene._replace(simulator=Simulator(net.without_advice()))
    ruler = net.encoding.blank * length + _mark(scene)
    return scene._replace(stacks=tuple(s if is_left(at) else s + ruler for at, s in enumerate(stacks)))


def _mark(scene: Scene) -> str:
    encoding = scene.net.encoding
    if any(encoding.codes[encoding.blank]) and not scene.net.memory:
        return ""
    if len(encoding.alphabet) == 1:
        raise TmnnError("this network's tape is always blank, so its head cannot be followed")
    return encoding.alphabet[1]


def _depths(twin: Scene, sample: Sample, length: int) -> list[list[int]] | None:
    """The right stacks' depths at each row, or None if the ruler is too short."""
    run, mark, blank = twin.start(), _mark(twin), twin.net.encoding.blank
    step, stacks, depths = 0, twin.read(run, 0).stacks, []
    for wanted, shown in sample.rows.items():
        while step < wanted:
            clearance = min(map(len, stacks[1::2])) - 2 if mark else wanted
            if mark and clearance < length // 4:
                return None
            stacks = twin.read(run, step := min(wanted, step + clearance)).stacks
        if _trimmed(stacks, blank, mark) != _trimmed(shown, blank, ""):
            raise UndecodableError(f"by step {step:,} the stacks depend on what lies far from the head")
        depths.append(list(map(len, stacks[1::2])))
        if any(depth <= len(right) for depth, right in zip(depths[-1], shown[1::2], strict=True)):
            return None
    return depths


def _trimmed(stacks: Stacks, blank: str, mark: str) -> list[str]:
    return [(s if is_left(at) else s.removesuffix(mark)).rstrip(blank) for at, s in enumerate(stacks)]
