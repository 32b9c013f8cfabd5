"""Right pushdown automata, small edits of them, and a decider that shares no code with tmnn.

A transition is (state, read, pop, push, next). The start is `s`, the only final state `f`, and the stack
starts as `Z`.
"""

from itertools import pairwise, product
from string import ascii_uppercase

import tmnn
from tests.strategies import all_words


def automaton(text):
    """From transitions between commas, in which `.` is the empty string."""
    return [tuple(part.replace(".", "") for part in each.split()) for each in text.split(",")]


def machine(transitions):
    states = dict.fromkeys(["s", "f", *(state for each in transitions for state in each[::4])])
    marks = {"s": "<initial/>", "f": "<final/>"}
    parts = [f'<state id="{state}" name="{state}">{marks.get(state, "")}</state>' for state in states]
    for each in transitions:
        fields = zip(["from", "read", "pop", "push", "to"], each, strict=True)
        parts.append(f"<transition>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in fields)}</transition>")
    text = f"<structure><type>pda</type><automaton>{''.join(parts)}</automaton></structure>"
    return tmnn.parse_machine(text, format="jflap")


def accepts(transitions, word):
    """The least fixed point of: where can it be once this top is popped? `None` stands for acceptance."""
    table, size = {}, -1

    def popped(state, at, top):
        ends = table.setdefault((state, at, top), set())
        if (state, at, top) not in visited:
            visited.add((state, at, top))
            ends.update([None] * (state == "f" and at == len(word)))
            for source, read, pop, push, target in transitions:
                if source == state and pop in ("", top) and word.startswith(read, at):
                    places = {(target, at + len(read))}
                    for symbol in push + top * (not pop):
                        places = {end for p in places for end in ([*popped(*p, symbol)] if p else [None])}
                    ends.update(places)
        return ends

    while size < (size := len(table) + sum(map(len, table.values()))):
        visited = set()
        # Nothing pops `$`, which lies under the whole stack.
        if any(end is None or None in popped(*end, "$") for end in [*popped("s", 0, "Z")]):
            return True
    return False


def counting_in_states(most):
    """aⁿbⁿ, with a state of its own for each of the first letters."""
    names = ["s", *(f"n{n}" for n in range(1, most + 1))]
    chain = [f"{one} a . A {other}, {other} b A . down" for one, other in pairwise(names)]
    return automaton(f"{','.join(chain)}, n{most} a . A n{most}, down b A . down, down . Z . f, s . Z . f")


def counting_on_the_stack(most):
    """Brackets, with a stack symbol of its own for each of the first depths."""
    tops = "Z" + ascii_uppercase[:most]
    chain = [f"s a {top} {above}{top} s, s b {above} . s" for top, above in pairwise(tops)]
    return automaton(f"{','.join(chain)}, s a {tops[-1]} {tops[-1] * 2} s, s . Z . f")


ANBN = automaton("s a . A s, s . . . q, q b A . q, q . Z . f")
BRACKETS = automaton("s a . A s, s b A . s, s . Z . f")
AS_MANY = automaton(
    "s a Z AZ s, s a A AA s, s a B . s, s b Z BZ s, s b B BB s, s b A . s, s . Z . f",
)
PALINDROMES = automaton(
    "s a . A s, s b . B s, s . . . q, s a . . q, s b . . q, q a A . q, q b B . q, q . Z . f"
)
BETWEEN = automaton("s a . A s, s a . AA s, s . . . q, q b A . q, q . Z . f")
SUMS = automaton("s . . E q, q . E E+T q, q . E T q, q . T n q, q . T (E) q, q . Z . f")
SUMS += [("q", symbol, symbol, "", "q") for symbol in "n+()"]

# Each exercise's reference, and the right answer that is edited.
EXERCISES = {
    "aⁿbⁿ": (ANBN, ANBN),
    "brackets": (BRACKETS, BRACKETS),
    "as many a as b": (AS_MANY, AS_MANY),
    "palindromes": (PALINDROMES, PALINDROMES),
    "n to 2n b": (BETWEEN, BETWEEN),
    "left-recursive sums": (SUMS, SUMS),
    "aⁿbⁿ, 20 in states": (ANBN, counting_in_states(20)),
    "brackets, 20 on the stack": (BRACKETS, counting_on_the_stack(20)),
}


def mutant(transitions, random):
    """With a transition removed, or with one field of it changed, or with such a changed one added."""
    at, field = random.randrange(len(transitions)), random.randrange(5)
    others = {each[column] for each in transitions for column in ([0, 4] if field in (0, 4) else [field])}
    others -= {transitions[at][field]}
    changed = list(transitions[at])
    changed[field] = random.choice(sorted(others) or [transitions[at][field]])
    new = random.choice([[], [tuple(changed)], [tuple(changed)], [transitions[at], tuple(changed)]])
    return transitions[:at] + new + transitions[at + 1 :]


def witnesses(symbols):
    """Words on which a wrong automaton is likely to show it: all short ones, and long ones in blocks."""
    if len(symbols) > 2:
        return all_words(symbols, 5)
    sizes = [*product(range(26), repeat=2)]
    blocks = ["a" * i + "b" * j for i, j in sizes]
    blocks += ["a" * i + middle + "b" * j for i, j in sizes if abs(i - j) < 3 for middle in ("ba", "bbaa")]
    return [*all_words(symbols, 9), *blocks]
