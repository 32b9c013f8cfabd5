"""From a subject and an input to something that is ready to run.

What runs depends on the input: a machine's wildcards read any symbols that an input brings, so an input with
new ones needs a net of its own. A `Runner` keeps what it has prepared, and gives a `Job` for each input.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Generic, Protocol, TypeVar

from tmnn.api.advice import AdviceStream
from tmnn.api.subjects import Compiled, Subject, require_subject, runnable_form
from tmnn.diagnostics import TmnnError
from tmnn.levels.advice import with_digits
from tmnn.levels.guesses import GUESSES, SearchResult
from tmnn.levels.runs import Outcome, Runnable
from tmnn.levels.tapes import Progress, Result, Stacks, load_stacks, starting_words, text, whole

MAX_STEPS = 1_000_000

_ALPHABETS_KEPT = 4
_NO_LIMIT = 10**18


class Finisher(Protocol):
    """A `Runnable`, or something that can only run to the end, as a batch in floats does."""

    def finish_all(
        self, starts: Sequence[Stacks], max_steps: int, progress: Progress | None, /
    ) -> list[Outcome]: ...


F = TypeVar("F", bound=Finisher, covariant=True)


@dataclass(frozen=True)
class Job(Generic[F]):
    """One input. `word` is its first tape, and `prepared()` gives what runs it, the same thing each time.

    If the subject has guesses, the stacks hold one path's. `finding` is the search that chose it, if one did.
    """

    word: str
    stacks: Stacks
    subject: Subject
    prepared: Callable[[], F]
    finding: SearchResult | None = None

    @property
    def has_path(self) -> bool:
        return self.finding is None or self.finding.path is not None

    def concluded(self, result: Result) -> Result:
        """The input's result, given that of a run from the stacks."""
        if guesses := self.subject.guesses:
            result = guesses.concluded(result, self.stacks[-1])
        return self.finding.result(result.blank, result) if self.finding else result


class Runner(Generic[F]):
    """`prepare` makes a subject ready to run. `advice`, in chunks of text, replaces the subject's own."""

    def __init__(
        self, subject: Subject, prepare: Callable[[Subject], F], advice: Iterable[str] | None = None
    ) -> None:
        require_subject(subject)
        if advice is not None and not subject.advice_tape:
            raise TmnnError(
                "there is no advice tape to give advice to", "a machine declares one with `advice: 2`"
            )
        self.subject = subject if advice is None else subject.without_advice()
        self._advice = None if advice is None else AdviceStream(advice)
        reserved = () if isinstance(subject, Compiled) else subject.reserved
        self._known = frozenset(subject.alphabet).difference(reserved)

        @lru_cache(_ALPHABETS_KEPT)
        def covering(*strangers: frozenset[str]) -> tuple[Subject, Callable[[], F]]:
            wider = self.subject.covering(*("".join(sorted(symbols)) for symbols in strangers))
            wider = runnable_form(wider)
            return wider, cache(partial(prepare, wider))

        self._covering = covering

    def load(
        self, word: str | None, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Job[F]:
        """A job that can be run and watched. With no word, the subject's default input and head apply."""
        job = self.begin(word, head, tapes, MAX_STEPS)
        if job.finding and not job.has_path:
            circles = job.finding.verdict == "reject"
            why = job.finding.error or ("none halts" if circles else f"none accepts in {MAX_STEPS:,} steps")
            raise TmnnError(f"there is no path to show: {why}", "choose one with --guesses")
        return job

    def begin(
        self,
        word: str | None,
        head: int | None,
        tapes: Mapping[int, str] | None,
        max_steps: int,
        progress: Progress | None = None,
    ) -> Job[F]:
        """Like `load`, but a search for guesses has this limit, and may leave the job without a path."""
        job = self._loaded(word, head, tapes)
        if not (guesses := job.subject.guesses) or GUESSES in (tapes or {}):
            return job
        if not isinstance(model := job.prepared(), Runnable):
            raise TmnnError("the search for guesses is exact, so it takes no dtype", "give --guesses too")
        finding = model.search(job.stacks, require_count(max_steps), progress)
        return replace(job, stacks=guesses.loaded(job.stacks, finding.path or ""), finding=finding)

    def _loaded(self, word: str | None, head: int | None, tapes: Mapping[int, str] | None) -> Job[F]:
        words, head = starting_words(word, head, tapes, self.subject.default_input, self.subject.default_head)
        path = words.pop(GUESSES, None)
        if self.subject.advice_tape in words:
            raise TmnnError(f"tape {self.subject.advice_tape} holds the advice", "give it with --advice")
        subject, prepared = self._covering(
            frozenset(words[1]) - self._known, frozenset("".join(words.values())) - self._known
        )
        if subject.guesses and subject.tapes in words:
            raise TmnnError(f"tape {subject.tapes} holds the guesses", "give them with --guesses")
        stacks = load_stacks(words, head, subject.tapes, subject.alphabet, bits=self.subject.bits)
        if path is not None:
            if not subject.guesses:
                raise TmnnError("this runs deterministically, so it takes no guesses", "leave out --guesses")
            stacks = subject.guesses.loaded(stacks, path)
        return Job(words[1], stacks, subject, prepared)

    def finish(self, job: Job[F], max_steps: int, progress: Progress | None = None) -> Result:
        if job.finding and job.finding.verdict != "accept":
            return job.finding.result(job.subject.alphabet[0])
        return job.concluded(self._fed(job, max_steps, progress)[1])

    def with_advice(self, job: Job[F], max_steps: int) -> Job[F]:
        """The job with as much of any streamed advice as so many steps need, for a run to be watched."""
        return self._fed(job, max_steps, None)[0] if self._advice else job

    def _fed(self, job: Job[F], max_steps: int, progress: Progress | None) -> tuple[Job[F], Result]:
        max_steps, tape = require_count(max_steps), self.subject.advice_tape

        def attempt(digits: str) -> Result:
            nonlocal job
            job = replace(job, stacks=with_digits(job.stacks, tape, digits)) if tape else job
            (outcome,) = job.prepared().finish_all([job.stacks], max_steps, progress)
            if isinstance(outcome, TmnnError):
                raise outcome
            return outcome

        result = self._advice.feed(attempt, job.subject.alphabet) if self._advice else attempt("")
        return job, result

    def finish_each(
        self,
        words: Sequence[str],
        max_steps: int,
        head: int | None = None,
        tapes: Mapping[int, str] | None = None,
        progress: Progress | None = None,
    ) -> list[Outcome]:
        """Each word's result, or what is wrong with it. Words that the same thing runs go to it together."""
        max_steps = require_count(max_steps)
        outcomes: dict[int, Outcome] = {}
        batches: dict[F, dict[int, Stacks]] = {}
        load = cache(partial(self.begin, head=head, tapes=tapes, max_steps=max_steps, progress=progress))
        for place, word in enumerate(words):
            try:
                job = load(word if word is None else text(word))
                if self._advice or job.subject.guesses:
                    outcomes[place] = self.finish(job, max_steps, progress)
                else:
                    batches.setdefault(job.prepared(), {})[place] = job.stacks
            except TmnnError as error:
                outcomes[place] = error
        for finisher, batch in batches.items():
            outcomes.update(
                zip(batch, finisher.finish_all(list(batch.values()), max_steps, progress), strict=True)
            )
        return list(map(outcomes.__getitem__, range(len(words))))


def require_count(max_steps: int) -> int:
    if max_steps == math.inf:
        return _NO_LIMIT
    if (count := whole(max_steps, "max_steps")) < 0:
        raise TmnnError("the most steps to take cannot be negative")
    return count
