"""What `check` found, in words and as JSON.

`check` tries to prove that a net runs a machine, by settling finitely many symbolic *cases*. It also runs the
two side by side on inputs, and runs the `test` lines of the machine's file. `checking/report.py` describes
each field of its `Report`.

A net is either *compiled* from the machine, and compared with it at every step, or *trained*, and compared by
its answers alone. A `Snapshot` is a state, the stacks and any verdict. Stacks have their tops first, and come
in pairs: a tape left of its head, and from its head rightwards.
"""

from collections.abc import Iterator
from itertools import zip_longest

from tmnn.checking.provable import OpenCase
from tmnn.checking.report import Difference, Report, Snapshot, Tested, WrongNeuron
from tmnn.clip.encoding import lowest_terms
from tmnn.diagnostics import Span, counted, listed, printable, shorten
from tmnn.model.tapes import Stop, halves
from tmnn.model.text import around_head, short, stacks_json

_REACH = 30
_LEVELS = {"net": "the net", "pda": "the PDA"}
# The fields that JSON takes as they are.
_OUTCOME = ("result", "cases", "reason", "hint", "exact_in_float32", "rounding")
_COUNTS = ("inputs", "steps", "unfinished", "outgrown", "tests", "tests_outgrown", "rules", "rules_fired")
_SCOPE = ("max_length", "only", "advice", "tests_apply", "counts_alike")


def report_json(report: Report, repeat: str | None) -> dict[str, object]:
    """The report as JSON. `repeat` is the command that runs the counterexample again, if there is one."""
    fields: dict[str, object] = {name: getattr(report, name) for name in _OUTCOME + _COUNTS + _SCOPE}
    fields["failed_tests"] = list(map(_test_json, report.failed_tests))
    fields["unfinished_tests"] = list(map(_test_json, report.unfinished_tests))
    # Only a trained net has `symbols`, and only a transformer has `decoding`.
    if report.symbols:
        fields |= {"alphabet": report.symbols, "searched": report.searched}
    if report.margin:
        # The proof holds for runs that fit in `cells`, with noise of up to `margin`.
        fields |= {"cells": report.cells, "margin": report.margin}
    if difference := report.counterexample:
        neuron, rule = difference.neuron, difference.rule
        fields["counterexample"] = {
            "input": difference.input,
            "step": difference.step,
            "level": difference.level,
            "expected": _snapshot_json(difference.expected),
            "found": _snapshot_json(difference.found),
            "neuron": neuron and neuron.name,
            "tick": neuron and neuron.tick,
            "line": rule and rule.line,
            **({"path": rule.path, "where": rule.context} if rule and rule.context else {}),
            "repeat": repeat,
        }
    if report.decoding:
        fields |= report.decoding._asdict()
    if case := report.open_case:
        state, stacks = case.configuration
        line = case.rule and case.rule.line
        fields["open_case"] = {"state": state, "stacks": stacks_json(stacks), "line": line}
    return fields


def headline(report: Report) -> str:
    """What the result rests on, in a line.

    The first case that applies decides. `report.symbols` is set only for a trained net, `cells` for a net
    with a bounded tape, and `decoding` for a transformer.
    """
    if report.failed_tests:
        return f"the machine fails {len(report.failed_tests)} of its {counted(report.tests, 'test')}"
    if (found := report.counterexample) and report.symbols:
        return f"the net is wrong on a word of {counted(len(found.input), 'symbol')}: {_word(found.input)}"
    if found:
        return f"on the input {_word(found.input)}, {_LEVELS[found.level]} is wrong at step {found.step:,}"
    # `reason` says why a proof did not succeed, and `hint` what the user can do about it. An `open_case` is a
    # case that the proof could not settle, and `rounding` says why float32 is not proved exact.
    if report.hint and not report.open_case:
        return f"not proved, since {report.reason}"
    if report.cells and report.result == "proved":
        return f"the net runs the machine exactly, at every step that fits in {counted(report.cells, 'cell')}"
    if report.open_case:
        return "a case of the proof fails, but no input was found on which the net goes wrong"
    if report.unfinished_tests:
        return f"{counted(len(report.unfinished_tests), 'test')} ran out of steps; raise --max-steps"
    if report.symbols and report.result == "proved":
        return "in float32, the net gives the machine's answer to every word, of any length"
    if report.symbols and report.unfinished:
        inputs = counted(report.unfinished, "input")
        return f"on {inputs}, the machine gave no answer or rounding decides the net's"
    if report.rounding:
        return "the net runs the machine on every input in exact arithmetic, but float32 may round"
    if decoding := report.decoding:
        return f"greedy decoding gives the machine's run, on every input, for {decoding.context:,} tokens"
    if report.result == "proved":
        return "the net runs the machine exactly, on every input and at every step"
    return report.reason or "no difference was found on the inputs tested, which is not a proof"


def report_lines(report: Report, repeat: str | None) -> Iterator[str]:
    """The report as text: the headline, and indented under it the failure or else what was checked.

    `repeat` is the command that runs the counterexample again. `report.symbols` is set only for a trained
    net.
    """
    yield printable(f"{report.result}: {headline(report)}")
    details = list(map(_test_line, report.failed_tests or report.unfinished_tests))
    if found := report.counterexample:
        lines = _answer_lines(found) if report.symbols else _difference_lines(found, report.blank)
        details = [*lines, f"repeat:  {repeat}"]
    elif not report.failed_tests:
        details += [f"only:    inputs that match {report.only}"] * (report.only is not None)
        details += _trained_lines(report) if report.symbols else _compiled_lines(report)
    details += [f"hint:    {report.hint}"] * bool(report.hint)
    yield from (printable(f"  {line}") for line in details)


def _compiled_lines(report: Report) -> Iterator[str]:
    """What was done with a compiled net, on which no difference was found: the proof, then the runs.

    An `open_case` is one that the proof could not close. `decoding` is set only for a transformer, and
    `guessing` for a nondeterministic machine. `compared` names what was matched at each step, if anything.
    """
    if report.open_case:
        yield from _open_case_lines(report.open_case, report.blank)
        yield f"fault:   {report.reason}"
    elif decoding := report.decoding:
        yield f"proof:   {report.cases:,} cases cover each step, move and printed symbol, rounded to float32"
        # The margin is rounded down and the leak up, so that the printed bounds still hold.
        yield f"margin:  the right logit leads by {int(decoding.margin * 100) / 100:g} or more"
        yield f"leak:    at most {decoding.leak * 1.05:.1e} of a head's attention goes astray"
    elif report.cases:
        cases = counted(report.cases, "case")
        if report.covers_lines:
            yield f"proof:   {cases} cover the input lines, each step, halting and the output lines"
        else:
            yield f"proof:   {cases} cover loading, each step and halting, whatever is on the tapes"
        if report.rounding:
            yield f"float32: not proved exact, since {report.rounding}"
        elif report.exact_in_float32:
            yield "float32: holds every weight, activation and sum exactly, in any order of adding"
    if report.margin:
        yield f"margin:  that holds with every parameter and activation off by up to {report.margin:g}"
    if report.guessing:
        covered = "the proof covers all, and " * bool(report.cases)
        yield f"guesses: {covered}each input below ran on one path, an accepting one if that was near"
    # An author's step, such as reading a string, may be several rules. The two are the machine and the net.
    if not report.counts_alike:
        yield "steps:   the two count differently, since only one of them takes several rules for one step"
    # Advice is a read-only tape that does not depend on the input. This says which digits were on it.
    if report.advice:
        yield f"advice:  {report.advice}"
    if report.tests and not report.tests_apply:
        yield "tests:   not run on this net, since they are written for the machine's own advice"
    elif report.tests > len(report.unfinished_tests):
        yield f"tests:   {_tests_text(report)}"
    every = "" if report.max_length is None else f", all up to length {report.max_length} among them"
    agreement = f"{report.compared} agreed at {counted(report.steps, 'step')}"
    compared = agreement if report.compared else "only final results were compared"
    yield f"inputs:  {report.inputs:,}{every}; {compared}"
    if report.unfinished:
        how = "each was compared as far as it went" if report.compared else "the net had not halted either"
        yield f"         {report.unfinished:,} ran out of steps, and {how}"
    if report.outgrown:
        yield f"         {report.outgrown:,} ran out of room, and each was compared as far as it went"
    # Unfired rules matter only if no proof covers them and all short inputs, up to `max_length`, were run.
    if report.rules_fired < report.rules and report.max_length is not None and not report.cases:
        yield f"rules:   no input fired {report.rules - report.rules_fired:,} of the {report.rules:,}"


def _trained_lines(report: Report) -> Iterator[str]:
    """What was done with a trained net, on which no difference was found.

    Its proof is an invariant: boxes, each with an interval for every hidden value, that the net's state never
    leaves. `cases` counts the boxes. Without a proof, `searched` is the length that was reached.
    """
    yield f"symbols: {listed(report.symbols)}"
    if report.cases:
        boxes = "1 box" if report.cases == 1 else f"{report.cases:,} boxes"
        yield f"proof:   an invariant of {boxes} of hidden states, for any order of adding"
    elif report.searched:
        yield f"search:  no difference was found, on words of up to {counted(report.searched, 'symbol')}"


def _answer_lines(difference: Difference) -> Iterator[str]:
    """The machine's answer and a trained net's, a line each: the output if there is one, else the verdict."""
    for label, snapshot in [("machine:", difference.expected), ("net:", difference.found)]:
        assert isinstance(snapshot, Snapshot)
        # The output is kept on the first tape's right stack.
        output = snapshot.configuration.stacks[1]
        yield f"{label:<9}{f'output {_word(output)}' if output else snapshot.verdict}"


def _tests_text(report: Report) -> str:
    """How many `test` lines passed. They are judged on the machine, and the net is compared with that.

    The text adds on how many the net ran out of room (`tests_outgrown`) or of steps (`tests_cut_short`). The
    second does not matter if a proof covers runs of any size.
    """
    passed = f"{counted(report.tests - len(report.unfinished_tests), 'test line')} passed"
    is_proved_for_any_room = report.cases and not (report.cells or report.decoding)
    on_the_net = [f"{report.tests_outgrown:,} did not fit the net"] if report.tests_outgrown else []
    if report.tests_cut_short and not is_proved_for_any_room:
        on_the_net.append(f"the net ran only the start of {report.tests_cut_short:,}")
    return f"{passed} on the machine, but {' and '.join(on_the_net)}" if on_the_net else passed


def _difference_lines(difference: Difference, blank: str) -> Iterator[str]:
    """The two configurations, one above the other, and then the wrong neuron and the rule if known.

    `found` is a string, the error, if no configuration could be read. `reach` is how many cells are shown on
    each side of a head.
    """
    expected, found = difference.expected, difference.found
    reach = _REACH if isinstance(found, str) else _reach_of_difference(expected, found)
    for label, snapshot in [("machine", expected), (difference.level, found)]:
        text = snapshot if isinstance(snapshot, str) else _snapshot_text(snapshot, blank, reach)
        yield f"{label + ':':<9}{text}"
    if difference.neuron:
        yield f"neuron:  {_neuron_text(difference.neuron)}"
    if difference.rule:
        yield _rule_line(difference.rule)


def _open_case_lines(case: OpenCase, blank: str) -> Iterator[str]:
    """The case of the proof that fails: its tapes with each head's cell in brackets, its state, its rule."""
    state, stacks = case.configuration
    tapes = "  ".join(f"…{left[::-1]}[{right[:1] or blank}]{right[1:]}…" for left, right in halves(stacks))
    yield f"case:    {tapes}" + "  being loaded" * case.is_loading + f"  in state {state}" * bool(state)
    if case.rule:
        yield _rule_line(case.rule)


def _neuron_text(neuron: WrongNeuron) -> str:
    """A wrong neuron's value, and the right one if known. Each is a numerator and a denominator.

    `short` writes such a pair as a fraction, or rounded and with ≈ if that would be long.
    """
    found, expected = short(*neuron.found), neuron.expected and short(*neuron.expected)
    instead = f", where a fresh compile has {expected}" if expected else ""
    # Rounded values can look equal, so then their difference is given too.
    if neuron.expected and "≈" in f"{found}{expected}":
        (found_above, found_below), (right_above, right_below) = neuron.found, neuron.expected
        gap, denominator = found_above * right_below - right_above * found_below, found_below * right_below
        side = "high" if gap > 0 else "low"
        instead += f", so it is {short(*lowest_terms(abs(gap), denominator))} too {side}"
    return f"{neuron.name} is {found} at tick {neuron.tick:,}{instead}"


def _rule_line(rule: Span) -> str:
    return f"rule:    {rule.origin}: {shorten(' '.join(rule.text.split()), 80)}"


def _reach_of_difference(one: Snapshot, other: Snapshot) -> int:
    """How many cells to show on each side of a head: `_REACH`, or more if the nearest difference needs it."""
    pairs = zip(one.configuration.stacks, other.configuration.stacks, strict=True)
    depths = (depth for pair in pairs for depth, (a, b) in enumerate(zip_longest(*pair), 1) if a != b)
    return max(_REACH, min(depths, default=0))


def _snapshot_text(snapshot: Snapshot, blank: str, reach: int) -> str:
    """Each tape within `reach` cells of its head, then the state if known, and the verdict if it stopped."""
    state, stacks = snapshot.configuration
    tapes = "  ".join("".join(around_head(left, right, blank, reach)) for left, right in halves(stacks))
    stopped = f", stopped ({snapshot.verdict})" if snapshot.verdict else ""
    return tapes + ("" if state is None else f"  in state {state}") + stopped


def _snapshot_json(snapshot: Snapshot | str) -> dict[str, object]:
    if isinstance(snapshot, str):
        return {"error": snapshot}
    state, stacks = snapshot.configuration
    return {"state": state, "stacks": stacks_json(stacks), "verdict": snapshot.verdict}


def _test_json(outcome: Tested) -> dict[str, object]:
    """A `test` line as JSON: its input, what it expects, and what the machine gave."""
    test, result = outcome
    return {
        "input": test.input,
        "line": test.span and test.span.line,
        "expected": {"verdict": test.verdict} if test.output is None else {"output": test.output},
        "verdict": result.verdict,
        "output": result.output,
    }


def _test_line(outcome: Tested) -> str:
    """Where a failed or unfinished test is, its input, and what went wrong with it."""
    test, result = outcome
    if result.verdict is Stop.LIMIT:
        what = f"has not stopped after {result.steps:,} steps" + f": {result.error}" * bool(result.error)
    elif result.error:
        what = f"gets no answer: {result.error}"
    elif result.configurations is not None and not result.tapes:
        # A nondeterministic machine's paths were searched, and none was found to show.
        what = f"should {test.verdict or 'give ' + _word(test.output or '')}, but no path accepts"
    elif test.output is None:
        what = f"should {test.verdict}, but the verdict is {result.verdict}, in state {result.state}"
        what += f", with the guesses {_word(result.guesses)}" if result.guesses else ""
    else:
        what = f"should give {_word(test.output)}, but gives {_word(result.output or '')}"
    return f"{test.span or 'test'}: {_word(test.input)} {what}"


def _word(word: str) -> str:
    return f'"{printable(shorten(word, 200))}"'
