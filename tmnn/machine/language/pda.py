"""The `.pda` language: pushdown automata, by `grammars/pda.lark`.

A rule such as `scan a,* -> pop, push a scan` has a state, a read for each stack, an effect for each, and the
next state. Stacks come in pairs, the left and right halves of a tape. `Names` has the name of each, or None
for a left half that is unused, and which rules leave out. With `bits: yes`, stacks hold only 0 and 1.

An `Expansion` (see `macros/expansion.py`) unrolls the file's loops and routines into `PlainRule`s. Those have
their states and reads worked out, and their effects are read here.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from lark import Token, Tree

from tmnn.diagnostics import Diagnostic, TmnnError, counted, did_you_mean, quoted
from tmnn.machine.automaton import KEEP, Effect, Origin, Top
from tmnn.machine.cases import ANY
from tmnn.machine.language.headers import STACKS_HINT, Headers, write_machine
from tmnn.machine.language.words import attempt_each, subtrees, tokens, write_reads, write_state, write_symbol
from tmnn.machine.machine import BIT_EFFECTS, BITS_HINT, Pda, PdaRule
from tmnn.machine.macros.blocks import Statement
from tmnn.machine.macros.expansion import Expansion, PlainRule
from tmnn.machine.translations import with_short_pushes
from tmnn.model.lowering import Lowering

Names = Sequence[str | None]

_EFFECTS_HINT = "an effect is `keep`, `pop`, or any number of `push X`, perhaps after a `pop`"
_BIT_EFFECTS_HINT = "with `bits: yes`, an effect is `keep`, `pop`, `push 0` or `push 1`"
# The headers that name symbols, and which of them each may name where the stacks hold bits.
_BITS_ALLOWED = {"blank": "_", "symbols": "_01", "input": "01", "tape": "01"}


def read_pda(text: str, path: str) -> Pda:
    """Read a `.pda` file: expand its macros, read its stacks and rules, and split its long pushes."""
    file = Expansion(text, path, "pda")
    headers = Headers(file)
    if "stacks" not in headers.lines:
        file.faults.append(Diagnostic(f"{path} has no `stacks:` header", hint=STACKS_HINT))
    if not (stacks := headers.values.get("stacks")):
        raise TmnnError(file.faults)
    if (bits := headers.values.get("bits", False)) and (faults := list(_not_bits(headers))):
        raise TmnnError(file.faults + faults)
    # A rule that grows a stack by several symbols becomes a chain. `inner` maps each added state to the state
    # in which its chain begins. `attempt_each` leaves out a bad rule, and adds its error to `file.faults`.
    rules, inner = with_short_pushes(attempt_each(partial(_rule, stacks, bits), file.rules(), file.faults))
    # The `Lowering` makes a chain count as one step. It takes `inner` twice: as the states that begin no
    # step, and as the names under which those are shown.
    lowering = Lowering.of(((rule.state, rule.next) for rule in rules), inner, inner)
    return headers.build(Pda, rules, tapes=len(stacks) // 2, lowering=lowering)


def write_pda(pda: Pda) -> str:
    """The automaton as the text of a `.pda` file. Each pair of stacks is the two halves of one tape."""
    tapes = (" ".join(filter(None, pda.stacks[stack : stack + 2])) for stack in range(0, len(pda.stacks), 2))
    sides = (write_sides(rule, pda.stacks) for rule in pda.rules)
    headers = [*(["bits: yes"] if pda.bits else []), f"stacks: {', '.join(tapes)}"]
    # `write_machine` takes the texts that stand between each rule's two states, and any further headers.
    return write_machine(pda, ((tops, "->", f"{effects} ") for tops, effects in sides), *headers)


def _not_bits(headers: Headers) -> Iterator[Diagnostic]:
    """An error for each header, and each test's input, with a symbol that `bits: yes` does not allow."""
    for key, allowed in _BITS_ALLOWED.items():
        # Only the first bad symbol is reported. The error points at its token, after the header's key.
        for symbol in sorted(set(headers.values.get(key, "")).difference(allowed))[:1]:
            line, what = headers.lines[key], "cannot be the blank here" if key == "blank" else "is not a bit"
            place = next((token for token in tokens(line.tree)[1:] if symbol in token), line.tree)
            yield Diagnostic(f"{quoted(symbol)} {what}", line.span(place), BITS_HINT)
    for test in headers.tests:
        for symbol in sorted(set(test.input).difference("01"))[:1]:
            yield Diagnostic(f"{quoted(symbol)} is not a bit", test.span, BITS_HINT)


def _rule(stacks: Names, bits: bool, plain: PlainRule) -> PdaRule:
    """The finished rule, with the effects on its line.

    The line has a read and an effect for each named stack. An unnamed stack matches anything and is kept.
    """
    line, named = plain.line, [name for name in stacks if name]
    # The grammar gives the last effect and the next state as one subtree, which is taken apart here.
    tops, *written, ending = subtrees(line.tree)
    written.append(Tree("effect", ending.children[:-1]))
    for place, count, noun in [(tops, len(plain.reads), "read"), (written[-1], len(written), "effect")]:
        if count != len(named):
            message = f"{counted(count, noun)}, but the automaton has {counted(len(named), 'stack')}"
            raise line.error(place, message, f"give one for each of {', '.join(named)}, with commas between")
    for place, read in zip(subtrees(tops), plain.reads, strict=True):
        if bits and (unknown := read.symbols.difference("_01")):
            raise line.error(place, f"{quoted(min(unknown))} is not a bit", BITS_HINT)
    effects = [_effect(line, effect, stacks, bits) for effect in written]
    # `plain.fields` has the rest of a rule, such as its state, its next state and its place in the file.
    rule = PdaRule(
        reads=tuple(plain.reads[named.index(name)] if name else ANY for name in stacks),
        effects=tuple(effects[named.index(name)] if name else KEEP for name in stacks),
        **plain.fields,
    )
    # A rule that deepens a stack by several symbols will be split, so its `Origin` keeps it as written.
    if any(effect.growth > 1 for effect in effects):
        label = " -> ".join(write_sides(rule, stacks))
        text = f"{write_state(rule.state)} {label} {write_state(rule.next)}"
        rule = replace(rule, origins=(Origin(rule.state, rule.next, label, text, rule.span),))
    return rule


def _effect(line: Statement, tree: Tree[Token], stacks: Names, bits: bool) -> Effect:
    """One stack's effect, such as `keep` or `pop push a`."""
    words = tokens(tree)
    spelled = [line.word(word).casefold() for word in words]
    if spelled == ["keep"]:
        return KEEP
    pop = spelled[0] == "pop"
    # After the `pop`, if there is one, the words alternate between `push` and what is pushed.
    verbs, items = spelled[pop::2], words[pop + 1 :: 2]
    if len(verbs) != len(items) or set(verbs) - {"push"}:
        raise line.error(tree, f"{quoted(' '.join(words))} is not an effect", _EFFECTS_HINT)
    effect = Effect(pop, tuple(_item(line, token, stacks) for token in items))
    if bits and effect not in BIT_EFFECTS:
        raise line.error(tree, f"{quoted(' '.join(words))} is not an effect on bits", _BIT_EFFECTS_HINT)
    return effect


def _item(line: Statement, token: Token, stacks: Names) -> str | Top:
    """What follows a `push`: a symbol, or the top of a stack, as in `left.top`."""
    if len(word := line.word(token)) == 1 or token.type == "QUOTED":
        return line.symbol(token)
    tops = {f"{name}.top": Top(stack) for stack, name in enumerate(stacks) if name}
    if word not in tops:
        hint = did_you_mean(word, tops) or f"push one character, or a top such as `{next(iter(tops))}`"
        raise line.error(token, f"{quoted(word)} is neither a symbol nor the top of a stack", hint)
    return tops[word]


def write_sides(rule: PdaRule, stacks: Names) -> tuple[str, str]:
    """The texts of a rule's reads and of its effects, as in ("a,*", "pop, push a"), for the named stacks."""
    named = [stack for stack, name in enumerate(stacks) if name is not None]
    effects = ", ".join(write_effect(rule.effects[stack], stacks) for stack in named)
    return write_reads(rule.reads[stack] for stack in named), effects


def write_effect(effect: Effect, stacks: Names, spell: Callable[[str], str] = write_symbol) -> str:
    """An effect in words, such as `keep` or `pop push a push left.top`. `spell` writes each symbol.

    A pushed item that is not a symbol is a `Top`, which copies the top of the stack with that number.
    """
    words = ["pop"] if effect.pop else []
    for item in effect.push:
        words += ["push", spell(item) if isinstance(item, str) else f"{stacks[item.stack]}.top"]
    return " ".join(words) or "keep"
