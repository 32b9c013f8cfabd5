"""Running a network, or a machine by way of its network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from tmnn.api.advice import AdviceStream, in_growing_chunks
from tmnn.api.subjects import Subject, as_network, require_subject
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import Run, Simulator
from tmnn.levels.ablation import ablated
from tmnn.levels.advice import Advice, advice_stack
from tmnn.levels.network import Network
from tmnn.levels.tapes import Progress, Result, Stacks, load_stacks, starting_words

if TYPE_CHECKING:
    from tmnn.api.direct import Direct
    from tmnn.floats.runs import FloatSimulator

MAX_STEPS = 1_000_000
_INPUTS_IN_A_BATCH = 2**13


class Runner:
    """Runs one subject on any number of inputs. A machine is compiled first, unless `direct`.

    `advice`, in chunks of text, takes the place of the subject's own. With a `dtype`, the network runs in
    that floating-point type. The neurons in `ablate` are held at 0.
    """

    def __init__(
        self,
        subject: Subject,
        *,
        target: str = "realtime",
        engine: str = "auto",
        direct: bool = False,
        advice: Iterable[str] | None = None,
        dtype: str | None = None,
        ablate: Iterable[str] = (),
    ):
        require_subject(subject)
        if advice is not None and not subject.advice:
            raise TmnnError(
                "there is no advice tape to give advice to", "a machine declares one with `advice: 2`"
            )
        self._advice = None if advice is None else AdviceStream(advice)
        if direct and isinstance(subject, Network):
            raise TmnnError("a direct run needs a machine, not a weight file")
        self.subject = self._given = subject
        self._target, self._engine, self._direct = target, engine, direct
        self._dtype, self._ablate = dtype, (ablate,) if isinstance(ablate, str) else tuple(ablate)
        if direct and (dtype or self._ablate):
            raise TmnnError("a direct run has no network to round or to ablate")
        if dtype and engine != "auto":
            raise TmnnError("the engines are exact, so none can be chosen with a dtype")
        self._net: Network | None = None
        self._simulator: Simulator | None = None
        self._floats: FloatSimulator | None = None
        self._machine: Direct | None = None

    @property
    def net(self) -> Network:
        """The network that runs what was last loaded."""
        if self._net is None:
            net = ablated(as_network(self.subject, self._target), self._ablate)
            self._net = net.without_advice() if self._advice else net
        return self._net

    def load(
        self, word: str | None, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Stacks:
        """The stacks to start from. With no word, the subject's default input and head apply."""
        words, head = starting_words(word, head, tapes, self.subject.default_input, self.subject.default_head)
        if advice := self.subject.advice:
            if advice.tape in words:
                raise TmnnError(f"tape {advice.tape} holds the advice", "give it with --advice")
            if self._direct and isinstance(advice, Advice):
                words[advice.tape] = advice.digits
        return load_stacks(words, head, self.subject.tapes, self._alphabet_for(words[1]))

    def start(self, stacks: Stacks, progress: Progress | None = None, *, every_neuron: bool = True) -> Run:
        if self._simulator is None:
            self._simulator = Simulator(self.net, self._engine)
        return Run(self._simulator if every_neuron else self._simulator.for_results, stacks, progress)

    def finish(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> Result:
        _require_count(max_steps)
        if not (self._advice and self.subject.advice):
            return self._attempt(stacks, max_steps, progress)
        stack = advice_stack(self.subject.advice.tape)
        return self._advice.feed(
            lambda digits: self._attempt(
                (*stacks[:stack], digits, *stacks[stack + 1 :]), max_steps, progress
            ),
            self.subject.encoding.alphabet if isinstance(self.subject, Network) else self.subject.alphabet,
        )

    def finish_each(
        self,
        words: Sequence[str],
        max_steps: int,
        head: int | None = None,
        tapes: Mapping[int, str] | None = None,
        progress: Progress | None = None,
    ) -> list[Result | TmnnError]:
        """Each word's result, or what is wrong with it. With a `dtype`, they run as one batch."""
        _require_count(max_steps)
        outcomes: list[Any] = []
        batches: dict[FloatSimulator, list[int]] = {}  # wildcards may give some words a network of their own

        @cache
        def start(word: str, dtype: str) -> tuple[list[int], object]:
            stacks, floats = self.load(word, head, tapes), self._in_floats(dtype)
            return batches.setdefault(floats, []), floats.start(stacks)

        for place, word in enumerate(words):
            try:
                if self._dtype and not self._advice:
                    places, started = start(word, self._dtype)
                    places.append(place)
                    outcomes.append(started)
                else:
                    outcomes.append(self.finish(self.load(word, head, tapes), max_steps, progress))
            except TmnnError as error:
                outcomes.append(error)
        for floats, places in batches.items():
            results = floats.finish([outcomes[place] for place in places], max_steps, progress)
            for place, result in zip(places, results, strict=True):
                outcomes[place] = result
        return outcomes

    def _in_floats(self, dtype: str) -> "FloatSimulator":
        if self._floats is None:
            from tmnn.floats.runs import FloatSimulator

            self._floats = FloatSimulator(self.net, dtype)
        return self._floats

    def _attempt(self, stacks: Stacks, max_steps: int, progress: Progress | None) -> Result:
        if self._dtype:
            floats = self._in_floats(self._dtype)
            return floats.finish([floats.start(stacks)], max_steps, progress)[0]
        if isinstance(self.subject, Network) or not self._direct:
            return self.start(stacks, progress, every_neuron=False).finish(max_steps)

        from tmnn.api.direct import Direct

        self._machine = self._machine or Direct(self.subject)
        return self._machine.finish(stacks, max_steps, progress)

    def _alphabet_for(self, word: str) -> tuple[str, ...]:
        """A machine's wildcards cover the symbols of this input alone. A network's alphabet is fixed."""
        if isinstance(self._given, Network):
            return self._given.encoding.alphabet
        machine = self._given.covering(word)
        if machine is not self.subject and machine != self.subject:
            self.subject, self._net, self._simulator, self._floats = machine, None, None, None
            self._machine = None
        return machine.alphabet


def _require_count(max_steps: int) -> None:
    if max_steps < 0:
        raise TmnnError("the most steps to take cannot be negative")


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
    dtype: str | None = None,
    ablate: Iterable[str] = (),
) -> Result:
    """Run to a halt or to `max_steps`. `tapes` fills further tapes by number, as in {2: "abc"}.

    `advice` gives digits in place of the subject's own. It is read on demand, and may be endless.
    With a `dtype` such as "float32", the verdict is `precision` once that type might round.
    `ablate` names neurons to hold at 0.
    """
    chunks = None if advice is None else in_growing_chunks(advice)
    runner = Runner(subject, engine=engine, direct=direct, advice=chunks, dtype=dtype, ablate=ablate)
    return runner.finish(runner.load(input, head, tapes), max_steps)


def run_each(
    subject: Subject,
    inputs: Iterable[str],
    *,
    max_steps: int = MAX_STEPS,
    engine: str = "auto",
    dtype: str | None = None,
    ablate: Iterable[str] = (),
) -> Iterator[Result]:
    """Like `run` on each input in turn, but the network is prepared only once.

    With a `dtype`, inputs are read ahead and run in batches.
    """
    if isinstance(inputs, str):
        raise TypeError("expected several inputs, such as a list; tmnn.run takes a single string")
    runner, words = Runner(subject, engine=engine, dtype=dtype, ablate=ablate), iter(inputs)

    def results() -> Iterator[Result]:
        while batch := list(islice(words, _INPUTS_IN_A_BATCH if dtype else 1)):
            for outcome in runner.finish_each(batch, max_steps):
                if isinstance(outcome, TmnnError):
                    raise outcome
                yield outcome

    return results()
