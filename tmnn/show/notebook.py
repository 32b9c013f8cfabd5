"""A notebook shows a machine as its diagram, or else as its first rules and the reason for no diagram."""

from tmnn.diagnostics import TmnnError, counted, needs_extra, printable, shorten
from tmnn.machine.machine import AnyMachine
from tmnn.show.plots.graph import diagram_of
from tmnn.show.rules import rule_text

_MOST_RULES = 5_000
_RULES_LISTED = 20


def machine_bundle(machine: AnyMachine) -> dict[str, str]:
    """The machine as text and, if it can be drawn, as SVG, each under its media type, as IPython wants."""
    counts = f"{counted(len(machine.states), 'state')} and {counted(len(machine.rules), 'rule')}"
    lines = [f"{shorten(machine.name or 'A machine')}: {counts}"]
    lines += [f"  {rule_text(rule, machine)}" for rule in machine.rules[:_RULES_LISTED]]
    if len(machine.rules) > _RULES_LISTED:
        lines.append(f"  and {len(machine.rules) - _RULES_LISTED:,} more")
    listing = "\n".join(map(printable, lines))
    try:
        # `is_small` says that the diagram has few enough states and arrows to be quick to draw, and legible.
        if len(machine.rules) > _MOST_RULES or not diagram_of(machine).is_small:
            raise TmnnError("the machine is large", 'ask for one with tmnn.plot(machine, kind="states")')
        # If matplotlib is not installed, this raises a `TmnnError` that says how to get it.
        with needs_extra("plot"):
            from tmnn.show.plots import states, style
        picture = style.render(lambda sheet: states.draw(sheet, machine), "svg")
    except TmnnError as error:
        return {"text/plain": f"{listing}\nNo diagram: {error.summary}"}
    return {"image/svg+xml": picture.decode(), "text/plain": listing}
