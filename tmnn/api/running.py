"""Running and tracing a network, or a machine by way of its network."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from tmnn.api.advice import AdviceStream, in_growing_chunks
from tmnn.api.subjects import Subject, require_loaded
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import Run, Simulator, Step
from tmnn.levels.advice import Advice, advice_stack
from tmnn.levels.network import Network
from tmnn.levels.tapes import Progress, Result, Stacks, load_stacks, nfc

MAX_STEPS = 1_000_000


class Runner:
    """Runs one subject on any number of inputs. A machine is compiled first, unless `direct`.

    `advice`, in chunks of text, takes the place of the subject's own.
    """

    def __init__(
        self,
        subject: Subject,
        *,
        target: str = "realtime",
        engine: str = "auto",
        direct: bool = False,
        advice: Iterable[str] | None = None,
    ):
        require_loaded(subject)
        if advice is not None and not subject.advice:
            raise TmnnError(
                "there is no advice tape to give advice to", "a machine declares one with `advice: 2`"
            )
        self._advice = None if advice is None else AdviceStream(advice)
        if direct and isinstance(subject, Network):
            raise TmnnError("a direct run needs a machine, not a weight file")
        self.subject = self._given = subject
        self._target, self._engine, self._direct = target, engine, direct
        self._simulator: Simulator | None = None

    def load(
        self, word: str | None, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Stacks:
        """The stacks to start from. With no word, the subject's default input and head apply."""
        words = {number: nfc(content) for number, content in (tapes or {}).items()}
        if word is not None:
            if 1 in words:
                raise TmnnError("the first tape is given twice", "the input is what lies on tape 1")
            words[1] = nfc(word)
        elif 1 not in words:
            words[1] = self.subject.default_input
            head = self.subject.default_head if head is None else head
        if advice := self.subject.advice:
            if advice.tape in words:
                raise TmnnError(f"tape {advice.tape} holds the advice", "give it with --advice")
            if self._direct and isinstance(advice, Advice):
                words[advice.tape] = advice.digits
        return load_stacks(words, head or 0, self.subject.tapes, self._alphabet_for(words[1]))

    def start(self, stacks: Stacks, progress: Progress | None = None) -> Run:
        if self._simulator is None:
            net = as_network(self.subject, self._target)
            self._simulator = Simulator(net.without_advice() if self._advice else net, self._engine)
        return Run(self._simulator, stacks, progress)

    def finish(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> Result:
        if max_steps < 0:
            raise TmnnError("the most steps to take cannot be negative")
        if not (self._advice and self.subject.advice):
            return self._attempt(stacks, max_steps, progress)
        stack = advice_stack(self.subject.advice.tape)
        return self._advice.feed(
            lambda digits: self._attempt(
                (*stacks[:stack], digits, *stacks[stack + 1 :]), max_steps, progress
            ),
            self.subject.encoding.alphabet if isinstance(self.subject, Network) else self.subject.alphabet,
        )

    def _attempt(self, stacks: Stacks, max_steps: int, progress: Progress | None) -> Result:
        if isinstance(self.subject, Network) or not self._direct:
            return self.start(stacks, progress).finish(max_steps)

        from tmnn.levels.automaton import Execution

        return Execution[Any](self.subject, stacks).finish(max_steps, progress)

    def _alphabet_for(self, word: str) -> tuple[str, ...]:
        """A machine's wildcards cover the symbols of this input alone. A network's alphabet is fixed."""
        if isinstance(self._given, Network):
            return self._given.encoding.alphabet
        machine = self._given.with_symbols(word) if self._given.has_wildcard else self._given
        if machine is not self.subject and machine != self.subject:
            self.subject, self._simulator = machine, None
        return machine.alphabet


def as_network(subject: Subject, target: str) -> Network:
    if isinstance(subject, Network):
        return subject

    from tmnn.api.compiling import compile

    return compile(subject, target=target)


def require_readout(net: Network) -> None:
    if net.readout is None:
        raise TmnnError(
            "this network does not say where its steps begin",
            "trace its neurons instead, without choosing steps",
        )


def run(
    subject: Subject,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MAX_STEPS,
    engine: str = "auto",
    direct: bool = False,
    advice: Iterable[str] | None = None,
) -> Result:
    """Run to a halt or to `max_steps`. `tapes` fills further tapes by number, as in {2: "abc"}.

    `advice` gives digits in place of the subject's own. It is read on demand, and may be endless.
    """
    chunks = None if advice is None else in_growing_chunks(advice)
    runner = Runner(subject, engine=engine, direct=direct, advice=chunks)
    return runner.finish(runner.load(input, head, tapes), max_steps)


def run_each(
    subject: Subject, inputs: Iterable[str], *, max_steps: int = MAX_STEPS, engine: str = "auto"
) -> Iterator[Result]:
    """Like `run` on each input in turn, but the network is prepared only once."""
    runner = Runner(subject, engine=engine)
    return (runner.finish(runner.load(word), max_steps) for word in inputs)


def trace(
    subject: Subject,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    first: int = 0,
    last: int | None = None,
) -> Iterator[Step]:
    """The configuration at each step from `first` to `last` or the halt, decoded from the activations.

    By default `last` is 1,000,000 steps past `first`.
    """
    runner = Runner(subject)
    started = runner.start(runner.load(input, head, tapes))
    require_readout(started.net)
    return started.each_step(*_span(first, last))


def trace_neurons(
    subject: Subject,
    input: str | None = None,
    *,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    first: int = 0,
    last: int | None = None,
) -> Iterator[tuple[int, dict[str, Fraction]]]:
    """Each tick of those steps, with the neurons that are not zero."""
    runner = Runner(subject)
    started = runner.start(runner.load(input, head, tapes))
    if first:
        require_readout(started.net)
    names = started.net.names
    return (
        (tick, {names[neuron]: Fraction(*ratio) for neuron, ratio in x.ratios().items()})
        for tick, x in started.each_tick(*_span(first, last))
    )


def _span(first: int, last: int | None) -> tuple[int, int, int]:
    """The first step, the last, and the limit."""
    first = max(first, 0)
    last = first + MAX_STEPS if last is None else last
    return first, last, last
