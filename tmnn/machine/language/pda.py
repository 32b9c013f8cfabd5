"""The `.pda` language: pushdown automata, by `grammars/pda.lark`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, did_you_mean, quoted
from tmnn.machine.automaton import KEEP, Effect, Origin, Top
from tmnn.machine.cases import ANY
from tmnn.machine.language.headers import Headers, write_document, write_headers, write_tests
from tmnn.machine.language.words import (
    Line,
    Statement,
    stop_if_too_many,
    subtrees,
    tokens,
    write_reads,
    write_state,
    write_symbol,
)
from tmnn.machine.macros.expansion import expand
from tmnn.machine.pda import BIT_EFFECTS, BITS_HINT, Pda, PdaRule, with_short_pushes
from tmnn.model.lowering import Lowering

Names = Sequence[str | None]

_STACKS_HINT = "write `stacks: input, work`; two names with no comma between are the halves of one tape"
_EFFECTS_HINT = "an effect is `keep`, `pop`, or any number of `push X`, perhaps after a `pop`"
_BIT_EFFECTS_HINT = "with `bits: yes`, an effect is `keep`, `pop`, `push 0` or `push 1`"
# The lines that name symbols, and which of them each may name where the stacks hold bits.
_BITS_ALLOWED = {
    "blank:": "_",
    "symbols:": "_01",
    "input:": "01",
    "tape:": "01",
    "advice:": "01",
    "test": "01",
}


def read_pda(text: str, path: str) -> Pda:
    """Read a `.pda` file: expand its macros, read its stacks and rules, and split its long pushes."""
    faults: list[Diagnostic] = []
    statements = expand(text, path, "pda", faults)
    headers = Headers(statements["header"], own=["stacks", "bits"])
    if "stacks" not in headers.statements:
        raise TmnnError([*faults, Diagnostic(f"{path} has no `stacks:` header", hint=_STACKS_HINT)])
    stacks = _stacks(headers.statements["stacks"])
    limits.TAPES.enforce(len(stacks) // 2, path)
    if bits := "bits" in headers.statements and _is_yes(headers.statements["bits"]):
        _require_bits([*headers.statements.values(), *statements["test"]], faults)
    rules = [rule for statement in statements["rule"] if (rule := _rule(statement, stacks, bits=bits))]
    rules, inner = with_short_pushes(rules)
    lowering = Lowering.of(((rule.state, rule.next) for rule in rules), inner, inner)
    kind = partial(Pda, stacks=stacks, tapes=len(stacks) // 2, bits=bits, lowering=lowering)
    return headers.build(kind, rules, statements["test"], path, faults)


def write_pda(pda: Pda) -> str:
    """The automaton as the text of a `.pda` file. Each pair of stacks is the two halves of one tape."""
    tapes = (" ".join(filter(None, pda.stacks[stack : stack + 2])) for stack in range(0, len(pda.stacks), 2))
    rules = []
    for rule in pda.rules:
        tops, effects = write_sides(rule, pda.stacks)
        rules.append((write_state(rule.state), tops, "->", f"{effects} ", write_state(rule.next)))
    headers = [*write_headers(pda), *(["bits: yes"] if pda.bits else []), f"stacks: {', '.join(tapes)}"]
    return write_document(headers, rules, write_tests(pda))


def _is_yes(statement: Statement) -> bool:
    """The value of the `bits:` header."""
    line, tree = statement
    key, *values = tokens(tree)
    if (answer := " ".join(values).casefold()) not in ("yes", "no"):
        line.fault(values[0] if values else key, "`bits:` takes `yes` or `no`", "write `bits: yes`")
    return answer == "yes"


def _require_bits(statements: Sequence[Statement], faults: list[Diagnostic]) -> None:
    """With `bits: yes`, raise if a header or a test names a symbol that is not a bit."""
    known_faults = len(faults)
    for line, tree in statements:
        key, *values = tokens(tree)
        name = key.casefold()
        allowed = _BITS_ALLOWED.get(name)
        # Of a test, only the input is checked. The first value of `advice:`, a tape's number, is skipped.
        for token in values[:1] if name == "test" else values[1 if name == "advice:" else 0 :]:
            if not allowed or token.type == "COMMA":
                continue
            text = line.symbol(token) if token.type == "QUOTED" else line.word(token)
            if unknown := set("".join(text.split()) if name == "advice:" else text).difference(allowed):
                what = "cannot be the blank here" if name == "blank:" else "is not a bit"
                line.fault(token, f"{quoted(min(unknown))} {what}", BITS_HINT)
    if len(faults) > known_faults:
        raise TmnnError(faults)


def _stacks(statement: Statement) -> tuple[str | None, ...]:
    """The names in `stacks:`, two for each tape. A tape with one name has None for its left stack."""
    line, tree = statement
    key, *parts = tokens(tree)
    tapes: list[list[str | None]] = [[]]
    for token in parts:
        if token.type == "COMMA":
            tapes.append([])
        elif token.type != "WORD" or any(token in tape for tape in tapes):
            line.fault(token, "each stack needs a plain word of its own for a name", _STACKS_HINT)
            raise TmnnError(line.faults)
        else:
            limits.TAPES.enforce(len(tapes), line.path)
            tapes[-1].append(str(token))
        if len(tapes[-1]) > 2:
            break
    if not all(1 <= len(tape) <= 2 for tape in tapes):
        line.fault(key, "one or two stacks must stand between commas", _STACKS_HINT)
        raise TmnnError(line.faults)
    return tuple(name for tape in tapes for name in [None, *tape][-2:])


def _rule(statement: Statement, stacks: Names, *, bits: bool) -> PdaRule | None:
    """The rule that a line states, or None if an error was recorded. Unnamed stacks are left alone."""
    line, tree = statement
    stop_if_too_many(line.faults)
    known_faults = len(line.faults)
    # The grammar gives the last effect and the next state as one subtree, which is taken apart here.
    tops, *written, ending = subtrees(tree)
    state, next_state = tokens(tree)[0], tokens(ending)[-1]
    written.append(Tree("effect", ending.children[:-1]))
    named = [name for name in stacks if name]
    for place, count, noun in [(tops, len(subtrees(tops)), "read"), (written[-1], len(written), "effect")]:
        if count != len(named):
            message = f"{counted(count, noun)}, but the automaton has {counted(len(named), 'stack')}"
            line.fault(place, message, f"give one for each of {', '.join(named)}, with commas between")
            return None
    # These have an entry for each named stack.
    reads, effects = line.reads(tops), [_effect(line, effect, stacks) for effect in written]
    if bits and len(line.faults) == known_faults:
        for place, read in zip(subtrees(tops), reads, strict=True):
            if unknown := read.symbols.difference("_01"):
                line.fault(place, f"{quoted(min(unknown))} is not a bit", BITS_HINT)
        for place, effect in zip(written, effects, strict=True):
            if effect not in BIT_EFFECTS:
                message = f"{quoted(' '.join(tokens(place)))} is not an effect on bits"
                line.fault(place, message, _BIT_EFFECTS_HINT)
    rule = PdaRule(
        state=line.word(state),
        reads=tuple(reads[named.index(name)] if name else ANY for name in stacks),
        effects=tuple(effects[named.index(name)] if name else KEEP for name in stacks),
        next=line.word(next_state),
        span=line.span(state, tops),
        next_span=line.span(next_state),
    )
    if any(effect.growth > 1 for effect in effects):  # It will be split, so keep how it was written.
        label = " -> ".join(write_sides(rule, stacks))
        text = f"{write_state(rule.state)} {label} {write_state(rule.next)}"
        rule = replace(rule, origins=(Origin(rule.state, rule.next, label, text, rule.span),))
    return rule if len(line.faults) == known_faults else None


def _effect(line: Line, tree: Tree[Token], stacks: Names) -> Effect:
    """One stack's effect, such as `keep` or `pop push a`."""
    words = tokens(tree)
    spelled = [word.casefold() for word in words]
    if spelled == ["keep"]:
        return KEEP
    pop = spelled[0] == "pop"
    # After the `pop`, if there is one, the words alternate between `push` and what is pushed.
    verbs, items = spelled[pop::2], words[pop + 1 :: 2]
    if len(verbs) != len(items) or set(verbs) - {"push"}:
        line.fault(tree, f"{quoted(' '.join(words))} is not an effect", _EFFECTS_HINT)
        return KEEP
    return Effect(pop, tuple(_item(line, token, stacks) for token in items))


def _item(line: Line, token: Token, stacks: Names) -> str | Top:
    """What follows a `push`: a symbol, or the top of a stack, as in `left.top`."""
    if token.type == "QUOTED" or len(token) == 1:
        return line.symbol(token)
    tops = {f"{name}.top": Top(stack) for stack, name in enumerate(stacks) if name}
    if token not in tops:
        hint = did_you_mean(token, tops) or f"push one character, or a top such as `{next(iter(tops))}`"
        line.fault(token, f"{quoted(token)} is neither a symbol nor the top of a stack", hint)
    return tops.get(token, Top(0))


def write_sides(rule: PdaRule, stacks: Names) -> tuple[str, str]:
    """What stands before a rule's arrow and after it, but for the states."""
    named = [stack for stack, name in enumerate(stacks) if name is not None]
    effects = ", ".join(_write_effect(rule.effects[stack], stacks) for stack in named)
    return write_reads(rule.reads[stack] for stack in named), effects


def _write_effect(effect: Effect, stacks: Names) -> str:
    """An effect as a rule spells it, such as `keep` or `pop push a push left.top`."""
    words = ["pop"] if effect.pop else []
    for item in effect.push:
        words += ["push", write_symbol(item) if isinstance(item, str) else f"{stacks[item.stack]}.top"]
    return " ".join(words) or "keep"
