"""A rule as a textbook labels an arrow: `0 → 1, R`, with □ for the blank, and `0 → R` if it only moves."""

from tmnn.levels.cases import Read
from tmnn.levels.machine import Machine, Rule
from tmnn.levels.pda import Effect, Pda, PdaRule

BLANK = "□"


def textbook_symbol(symbol: str, alphabet: tuple[str, ...]) -> str:
    """The alphabet begins with the blank, which keeps its own sign if □ is another symbol."""
    return BLANK if symbol == alphabet[0] and BLANK not in alphabet else symbol.replace(" ", "␣")


def textbook_sides(rule: Rule | PdaRule, machine: Machine | Pda) -> tuple[str, str]:
    def symbol(text: str) -> str:
        shown = textbook_symbol(text, machine.alphabet)
        return f"'{shown}'" if shown in ",;|*" else shown

    def read(each: Read) -> str:
        listed = "|".join(map(symbol, sorted(each.symbols, key=lambda text: (text == machine.blank, text))))
        return ("*!" if listed else "*") * each.wildcard + listed

    if isinstance(rule, Rule):
        writes = ",".join("*" if write is None else symbol(write) for write in rule.writes)
        before_moves = "" if set(rule.writes) == {None} else writes + ("; " if machine.tapes > 1 else ", ")
        return ",".join(map(read, rule.reads)), before_moves + ",".join(rule.moves)

    assert isinstance(machine, Pda)
    names = machine.stacks

    def effect(each: Effect) -> str:
        items = (symbol(item) if isinstance(item, str) else f"{names[item.stack]}.top" for item in each.push)
        return " ".join(["pop"] * each.pop + [f"push {item}" for item in items]) or "keep"

    named = [stack for stack, name in enumerate(names) if name]
    return ",".join(read(rule.reads[s]) for s in named), ", ".join(effect(rule.effects[s]) for s in named)
