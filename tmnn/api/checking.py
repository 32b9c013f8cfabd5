"""Checking a network against a machine.

A test runs the two in *lockstep*: side by side, comparing every configuration. A *target* is a construction
that turns a machine into weights (see `targets.py`). A *trained* net was not compiled but came from
`from_torch`, and has no configurations, so only its answers are compared.
"""

from dataclasses import replace

from tmnn.api.importing import Snap, imported
from tmnn.api.runner import Runner
from tmnn.api.targets import TRAINED, AnyMachine, Build, require_machine, require_model
from tmnn.checking.checker import HasOwnLockstep, Trials, check_model
from tmnn.checking.lockstep import Lockstep
from tmnn.checking.report import Report
from tmnn.machine.translations import counted_as, to_guessing
from tmnn.model.inputs import Input
from tmnn.model.model import Model, NetModule
from tmnn.model.tapes import nfc

TIMEOUT = 600.0


def check(
    machine: AnyMachine,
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

    The tests run all inputs up to `max_length`, and `random` longer ones, each for up to `max_steps`. Any of
    these that is None is chosen to keep the check short.
    """
    require_machine(machine)
    # A PyTorch module becomes the model that its weights describe. With no `net`, this is None.
    compiled: Model | None = imported(net, snap)
    if compiled is not None:
        require_model(compiled)
    elif input is not None:
        # The net is yet to be compiled, so a wildcard can still take on the input's new symbols.
        machine = machine.covering(nfc(input))
    # A net runs a nondeterministic machine as a deterministic one with a further tape, of guesses.
    original, machine = machine, to_guessing(machine)
    # `model_of` compiles a machine, and gives a net as it is.
    model, seconds = Build(target, options).model_of(compiled or machine), timeout if proof else None
    # A trained net may read symbols that the machine never names.
    is_trained = model.target == TRAINED.name
    runner = Runner(original.with_symbols(model.alphabet if is_trained else ()), direct=True)
    # `Trials` takes the options that choose the inputs, then the time for the proof (None skips it), and a
    # function that runs the machine itself on a word.
    chosen = max_length, random, seed, max_steps, input and nfc(input), only and nfc(only)
    trials = Trials(*chosen, seconds, lambda word, steps: runner.run(Input(word), steps))
    if is_trained:
        from tmnn.stock.trained.checking import check_answers

        return check_answers(original, model, trials)
    # The net may have been compiled with further symbols. The machine gets them too, and inputs use them.
    added = sorted(set(model.alphabet).difference(machine.alphabet))
    symbols = list(dict.fromkeys([*machine.input_alphabet, *added]))
    # A `lowering` says which plain rules together are one step. If only one side has it, the machine is made
    # to count steps as the net does.
    counted = counted_as(machine.with_symbols(added), model.lowering)
    lockstep = model.lockstep(counted) if isinstance(model, HasOwnLockstep) else Lockstep(counted, model)
    report = check_model(lockstep, model, trials, symbols)
    return replace(report, counts_alike=machine.lowering == model.lowering)
