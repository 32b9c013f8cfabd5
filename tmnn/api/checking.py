"""Checking a network against a machine."""

from dataclasses import replace

from tmnn.api.importing import Snap, imported
from tmnn.api.targets import TRAINED, Build, require_machine, require_model
from tmnn.checking.checker import Trials, check_model
from tmnn.checking.report import Report
from tmnn.diagnostics import TmnnError, quoted
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_guessing
from tmnn.machine.turing import Machine
from tmnn.model.model import Model, NetModule
from tmnn.model.tapes import nfc

TIMEOUT = 600.0


def check(
    machine: Machine | Pda,
    net: Model | NetModule | None = None,
    *,
    target: str | None = None,
    proof: bool = True,
    timeout: float = TIMEOUT,
    max_length: int | None = None,
    random: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    input: str | None = None,
    only: str | None = None,
    snap: Snap = None,
    **options: int,
) -> Report:
    """Test a network against a machine, then prove that they agree on every input, within `timeout` seconds.

    With no network, the machine is compiled for `target` with its `options`. With `input`, that word is
    run and nothing else. Inputs count `only` if they match that regular expression. `snap` rounds the
    network's weights first. The report is true only if the check passed.
    """
    require_machine(machine)
    compiled: Model | None = imported(net, snap)
    if compiled is not None:
        require_model(compiled)
    elif input is not None:
        machine = machine.covering(nfc(input))
    model = Build(target, options).model_of(compiled or (machine := to_guessing(machine)))
    trials = Trials(max_length, random, seed, max_steps, word=None if input is None else nfc(input))
    trials = trials if only is None else _restricted(trials, nfc(only), model)
    seconds = timeout if proof else None
    if model.target == TRAINED.name:
        return replace(_check_trained(machine, model, trials, seconds), only=only)
    machine = to_guessing(machine)
    added = sorted(set(model.alphabet).difference(machine.alphabet))
    symbols = list(dict.fromkeys([*machine.input_alphabet, *added]))
    return replace(check_model(machine.with_symbols(added), model, trials, symbols, seconds), only=only)


def _restricted(trials: Trials, only: str, model: Model) -> Trials:
    """The trials, in which only words that match the pattern count."""
    from tmnn.machine.regex import matcher, read_regex

    counts = matcher(only)
    if trials.word is not None and not counts(trials.word):
        raise TmnnError(f"the input {quoted(trials.word)} does not match --only")
    return replace(trials, counts=counts, pattern=read_regex(only, "--only").with_symbols(model.alphabet))


def _check_trained(machine: Machine | Pda, net: Model, trials: Trials, seconds: float | None) -> Report:
    """A trained net is compared by its answers, on the words of its own symbols."""
    from tmnn.api.runner import Runner
    from tmnn.model.inputs import Input
    from tmnn.stock.trained.checking import AnswerCheck, require_comparable
    from tmnn.stock.trained.model import TrainedNet

    assert isinstance(net, TrainedNet)
    require_comparable(machine, net.covering(trials.word or ""), is_restricted=bool(trials.pattern))
    machine, matches = machine.with_symbols(net.symbols), trials.counts
    trials = replace(trials, counts=lambda word: set(word).issubset(net.symbols) and matches(word))
    runner = Runner(machine, direct=True)
    answers = AnswerCheck(machine, net, lambda word, steps: runner.run(Input.of(word), steps), trials)
    return answers.described(check_model(to_guessing(machine), net, trials, net.symbols, seconds, answers))
