"""From a subject and an input to a run. Every function that runs something goes this way.

A *subject* is a machine, or a model that was compiled from one. A `Runner` holds a subject and says how to
run it, and keeps what it has compiled and learned from one input to the next. It turns an `Input` into a
`Job`.

A *target* is a construction that compiles a machine, and a `Build` names one with its options (see
`targets.py`). A *clip net* (`Network`) updates by x ← clip(W·x + b, 0, 1), and an *engine* computes that
exactly. A run starts from *stacks*, two for each tape, each a string with its top first.

A nondeterministic machine is run as a deterministic one with a last tape of *guesses*, each of which picks
one of the rules that apply. A string of guesses is a *path*, and a *search* looks for one that accepts (see
`model/runs.py`). *Advice* is a read-only tape of digits. An input may bring its own, as a stream that may be
endless (see `model/advice.py`).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from tmnn.api.targets import Build, Subject
from tmnn.clip.engines.run import Simulator
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.model.advice import AdviceStream, with_digits
from tmnn.model.dissection import Dissectable
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.runs import Outcome, Run, Runnable, SearchResult
from tmnn.model.tapes import Progress, Result, Stacks, Stop, require_bits, whole

if TYPE_CHECKING:
    from tmnn.clip.floats.runs import FloatSimulator

MAX_STEPS = 1_000_000

_ALPHABETS_KEPT = 4


class NoPathError(TmnnError):
    """The search over a nondeterministic subject's guesses found no path to show. `result` is its answer."""

    result: Result


@dataclass(frozen=True, eq=False)
class Runner:
    """A subject, and how to run it. Nothing is compiled until it is needed.

    `ablate` names neurons to hold at 0. With `direct`, the machine itself is run, with no net. With a `dtype`
    such as "float32", a clip net is computed in that type for as long as that is certainly exact.
    """

    subject: Subject
    build: Build = field(default_factory=Build)
    engine: str = "auto"
    ablate: Sequence[str] = ()
    direct: bool = False
    dtype: str | None = None

    def __post_init__(self) -> None:
        """Refuse fields that contradict each other."""
        # This is called only for its checks of the subject, the target and the options.
        self.build.target_of(self.subject)
        if self.direct and isinstance(self.subject, Model):
            raise TmnnError("a direct run needs a machine, not a weight file")
        if self.direct and (self.build.name or self.ablate or self.dtype or self.engine != "auto"):
            raise TmnnError("a direct run has no network, so it takes no target, engine, dtype or ablation")
        if self.dtype and self.engine != "auto":
            raise TmnnError("the engines are exact, so none can be chosen with a dtype")
        # Only a clip net has this engine. `require` refuses a subject whose model is of another class.
        if self.engine == "fast":
            self.build.require(self.subject, Network)

    @cached_property
    def model(self) -> Model:
        return self.build.model_of(self.subject)

    @cached_property
    def ablated(self) -> Network | Dissectable:
        """The model with the ablated neurons held at 0. One that does not name its neurons is refused."""
        self.build.require(self.subject, Network | Dissectable, "named neurons to ablate or record")
        assert isinstance(self.model, Network | Dissectable)
        return self.model.ablated(set(map(self.model.index, self.ablate))) if self.ablate else self.model

    @cached_property
    def net(self) -> Network:
        """The model with the ablated neurons held at 0. One that is no clip net is refused."""
        self.build.require(self.subject, Network)
        assert isinstance(self.ablated, Network)
        return self.ablated

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.net, self.engine)

    @cached_property
    def runnable(self) -> Runnable:
        """What runs the subject exactly, step by step: the machine, a clip net's engine, or the model."""
        if self.direct:
            from tmnn.kernel.direct import Direct

            assert not isinstance(self.subject, Model)
            return Direct(self.subject)
        # Only a clip net has engines, so `simulator` refuses any other model for which one was named.
        if self.engine != "auto" or isinstance(self.model, Network):
            return self.simulator
        return self.ablated if self.ablate else self.model

    @cached_property
    def floats(self) -> "FloatSimulator":
        """What runs the net in `dtype`. It runs whole batches to their results, and never step by step."""
        from tmnn.clip.floats.runs import FloatSimulator

        return FloatSimulator(self.net, str(self.dtype))

    def run(self, given: Input, max_steps: int, progress: Progress | None = None) -> Result:
        return self.load(given, max_steps, progress).finish(max_steps)

    def run_each(
        self, given: Input, words: Sequence[str], max_steps: int, progress: Progress | None = None
    ) -> list[Outcome]:
        """Each word's result, or what is wrong with it. `given` has the rest of the input, which all share.

        With a `dtype`, the words run in batches. There is a batch for each runner, since a word with new
        symbols needs a net of its own.
        """
        # Both of these go by a word's index in `words`. A word with advice or guesses is run by itself.
        outcomes: dict[int, Outcome] = {}
        batches: dict[Runner, dict[int, Stacks]] = {}
        load = cache(lambda word: self.load(given.with_word(word), max_steps, progress))
        for place, word in enumerate(words):
            try:
                job = load(word)
                if not self.dtype or job.advice or job.subject.guesses:
                    outcomes[place] = job.finish(max_steps)
                else:
                    batches.setdefault(job.runner, {})[place] = job.stacks
            except TmnnError as error:
                outcomes[place] = error
        for runner, batch in batches.items():
            try:
                finished = runner.floats.finish_all([*batch.values()], max_steps, progress)
                outcomes.update(zip(batch, finished, strict=True))
            except TmnnError as error:  # The machine over these words' symbols could not be compiled.
                outcomes.update(dict.fromkeys(batch, error))
        return [outcomes[place] for place in range(len(words))]

    def require_usable(self, given: Input) -> None:
        """Raise what would be wrong for every word, such as a tape or a neuron that does not exist."""
        # The 0 is `max_steps`, so that no time goes into a search for guesses.
        runner = self.load(given.with_word(""), 0).runner
        _ = runner.floats if self.dtype else runner.runnable  # Making either compiles the net.

    def load(self, given: Input, max_steps: int = MAX_STEPS, progress: Progress | None = None) -> "Job":
        """The job for an input: its stacks, and a runner whose alphabet has all of its symbols.

        If the subject needs guesses and the input has none, paths of up to `max_steps` are searched now, and
        the job's stacks hold the path that was found.
        """
        if given.advice and not self.subject.advice_tape:
            hint = "a machine declares one with `advice: 2`"
            raise TmnnError("there is no advice tape to give advice to", hint)
        word, known = given.word_for(self.subject), self._known_symbols
        new_in_word, new_in_tapes = frozenset(word) - known, frozenset("".join(given.tapes.values())) - known
        runner = self._runner_for(new_in_word, new_in_tapes, given.advice is not None)
        # With `bits`, an input may hold only 0 and 1. That is checked here, since the runner's subject loses
        # `bits` when it gets a tape of guesses.
        if self.subject.bits:
            require_bits((word, *given.tapes.values()))
        job = Job(runner, word, given.stacks_for(runner.subject), given.advice, progress)
        if not (guesses := job.subject.guesses) or given.guesses is not None:
            return job
        if self.dtype:
            raise TmnnError("the search for guesses is exact, so it takes no dtype", "give --guesses too")
        # One step of the machine's author may be *lowered* to several plain rules, through *inner* states. A
        # search counts rules, so it gets the most that `max_steps` may take. The author's steps are counted
        # when the path that it finds is run.
        lowering, max_steps = job.subject.lowering, require_count(max_steps)
        search = runner.runnable.search(job.stacks, lowering.rules_for(max_steps, len(word)), progress)
        # With inner states, the search's count is not of the author's steps, so only the limit is reported.
        if lowering.inner:
            reached_limit = search.verdict is Stop.LIMIT and not search.error
            search = search._replace(steps=max_steps if reached_limit else None)
        return replace(job, stacks=guesses.loaded(job.stacks, search.path or ""), search=search)

    def load_to_watch(
        self, given: Input, max_steps: int = MAX_STEPS, progress: Progress | None = None
    ) -> "Job":
        """Like `load`, for a caller that shows the run. A search that leaves no path to show is an error."""
        job = self.load(given, max_steps, progress)
        if job.search and job.search.path is None:
            # Even a rejection comes with a path, a longest one that halts, unless there is no such path.
            why = "none halts" if job.search.verdict == "reject" else f"none accepts in {max_steps:,} steps"
            hint = "choose one with --guesses"
            error = NoPathError(f"there is no path to show: {job.search.error or why}", hint)
            error.result = job.finish(max_steps)
            raise error
        return job

    @cached_property
    def _known_symbols(self) -> frozenset[str]:
        """The symbols that an input may hold without `_runner_for` having to look at them."""
        return frozenset(self.subject.alphabet).difference(self.subject.reserved)

    @cached_property
    def _runner_for(self) -> Callable[[frozenset[str], frozenset[str], bool], "Runner"]:
        """A cached function that gives the runner for an input. That is this one, unless the subject changes.

        It takes the symbols that are new in the word, those that are new in the further tapes, and whether
        the input brings advice. A machine's wildcards match new symbols too, so `covering` adds them to its
        alphabet, and it then needs a net of its own. A nondeterministic machine also gets its tape of guesses
        here.
        """

        @lru_cache(_ALPHABETS_KEPT)
        def runner_for(in_word: frozenset[str], in_tapes: frozenset[str], has_advice: bool) -> Runner:
            """An input's advice replaces the subject's own, so that is taken out."""
            subject = self.subject.without_advice() if has_advice else self.subject
            subject = subject.covering("".join(sorted(in_word)), "".join(sorted(in_tapes)))
            if not isinstance(subject, Model) and subject.nondeterministic:
                from tmnn.machine.translations import to_guessing

                subject = to_guessing(subject)
            return self if subject is self.subject else replace(self, subject=subject)

        return runner_for


@dataclass(frozen=True)
class Job:
    """One input, loaded into `stacks`, and the runner whose alphabet has all of its symbols.

    If the subject has guesses, the stacks hold one path's. `search` is what chose that path, if anything did.
    """

    runner: Runner
    word: str
    stacks: Stacks
    advice: AdviceStream | None
    progress: Progress | None
    search: SearchResult | None = None

    @property
    def subject(self) -> Subject:
        return self.runner.subject

    def start(self) -> Run:
        return self.runner.runnable.start(self.stacks, self.progress)

    def finish(self, max_steps: int) -> Result:
        """Run to the end, and give the input's result. After a search that did not accept, nothing is run."""
        if self.search and self.search.verdict != "accept":
            # A result needs the blank, which is the first symbol of the alphabet.
            return self.search.result(self.subject.alphabet[0])
        return self.concluded(self._run(require_count(max_steps))[1])

    def with_advice(self, max_steps: int) -> "Job":
        """The job with as much of any streamed advice on its stacks as so many steps need."""
        return replace(self, stacks=self._run(max_steps)[0]) if self.advice else self

    def concluded(self, result: Result) -> Result:
        """Turn the result of a run from the stacks into the input's, which takes account of any guesses."""
        if guesses := self.subject.guesses:
            # The last stack holds the guesses. Their tape is no part of the output.
            result = guesses.concluded(result, self.stacks[-1])
        if self.search:
            # This adds the search's count of configurations, and checks that its path did accept.
            return self.search.result(result.blank, result)
        # For a pushdown automaton, a run that is seen to cycle is a rejection.
        return result.decided(self.subject.cycles_reject)

    def _run(self, max_steps: int) -> tuple[Stacks, Result]:
        """Run to the end. Give the starting stacks, with any advice that was needed, and the result."""

        def run_from(stacks: Stacks) -> Result:
            """One whole run, which in floats is a batch of one. `conclude` looks for a cycle at the limit."""
            if not self.runner.dtype:
                return self.runner.runnable.start(stacks, self.progress).conclude(max_steps)
            (outcome,) = self.runner.floats.finish_all([stacks], max_steps, self.progress)
            if isinstance(outcome, TmnnError):
                raise outcome
            return outcome

        if not (self.advice and (tape := self.subject.advice_tape)):
            return self.stacks, run_from(self.stacks)
        # `feed` repeats the run with ever more digits, until they suffice or the stream ends.
        digits, result = self.advice.feed(
            lambda digits: run_from(with_digits(self.stacks, tape, digits)), self.subject.alphabet
        )
        return with_digits(self.stacks, tape, digits), result


def require_count(max_steps: int) -> int:
    """`max_steps` as an int, which must not be negative."""
    if (count := whole(max_steps, "max_steps")) < 0:
        raise TmnnError("the most steps to take cannot be negative")
    return count
