"""In the world of the Memory Networks paper, people walk between rooms and get and drop things, at random."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from tmnn.memnn.stories import RUNS_ON

_PEOPLE = ("Joe", "Fred", "Bill", "Dan")
_OBJECTS = ("milk", "football", "apple")
_ROOMS = ("kitchen", "office", "bathroom", "garden", "bedroom")
_VERBS = {
    "go": ("went to", "travelled to", "moved to", "journeyed to"),
    "get": ("picked up", "got", "grabbed", "took"),
    "drop": ("left", "dropped", "discarded", "put down"),
}
_JOINS = ("", "; ", "and ", "then ", "and then ", "later ", "next ", "after that ")
# The statements before each of a story's questions. Seven for every three, as in the paper.
_STATEMENTS_PER_QUESTION = (3, 2, 2) * 5


@dataclass(frozen=True)
class World:
    """The settings of a simulation. Without `objects`, people only walk."""

    objects: bool = True
    difficulty: int = 5  # a question is about one of the last so many events
    before: bool = True  # whether to ask where someone was before a room
    stream: bool = False  # whether statements run on, with no full stops

    def lines(self, questions: int, seed: int) -> Iterator[str]:
        """The lines of random stories that have so many questions in all.

        They are in bAbI's format (see `stories`): each is numbered within its story, and a question is
        followed by its answer and the numbers of its *supports*, the statements that the answer rests on.
        """
        random = Random(seed)
        for asked in range(0, questions, len(_STATEMENTS_PER_QUESTION)):
            yield from self._story(random, _STATEMENTS_PER_QUESTION[: questions - asked])

    def _story(self, random: Random, counts: tuple[int, ...]) -> Iterator[str]:
        """The lines of one story. Each of the `counts` gives so many statements, and then a question."""
        simulation, line = _Simulation(random, self.objects), 1
        for statements in counts:
            for at in range(statements):
                event = simulation.act(line)
                join = random.choice(_JOINS) if self.stream and at else ""
                # In a stream, a statement that runs on into the next ends in `RUNS_ON`, which is "...".
                end = f" {RUNS_ON}" if self.stream and at < statements - 1 else "."
                yield f"{line} {join}{event.person} {random.choice(_VERBS[event.verb])} the {event.noun}{end}"
                line += 1
            topic = random.choice(simulation.events[-self.difficulty :])
            question, supports = random.choice(list(simulation.questions(topic, self.before)))
            yield f"{line} {question}\t{supports[-1].noun}\t{' '.join(str(each.line) for each in supports)}"
            line += 1


class _Event(NamedTuple):
    """What the statement on this line of a story says."""

    line: int
    person: str
    verb: str
    noun: str


class _Simulation:
    """Where the people and things of one story are, and the events so far."""

    def __init__(self, random: Random, objects: bool) -> None:
        self.random = random
        self.events: list[_Event] = []
        self.rooms: dict[str, str] = {}  # a person is nowhere until the story says where
        self.places = {thing: random.choice(_ROOMS) for thing in _OBJECTS if objects}  # a room or a person

    def act(self, line: int) -> _Event:
        """Let a random person do something that is possible, as the statement on this line."""
        person = self.random.choice(_PEOPLE)
        room = self.rooms.get(person)
        nouns = {
            "go": [other for other in _ROOMS if other != room],
            "get": [thing for thing, place in self.places.items() if place == room],
            "drop": [thing for thing, place in self.places.items() if place == person],
        }
        verb = self.random.choice([verb for verb in nouns if nouns[verb]])
        noun = self.random.choice(nouns[verb])
        if verb == "go":
            self.rooms[person] = noun
        else:
            self.places[noun] = person if verb == "get" else self.rooms[person]
        self.events.append(_Event(line, person, verb, noun))
        return self.events[-1]

    def questions(self, topic: _Event, before: bool) -> Iterator[tuple[str, list[_Event]]]:
        """The questions that can be asked about the event `topic`, each with the events that support it.

        The noun of the last support is the answer. `before` allows "Where was … before the …?".
        """
        now = self.random.choice(("", " now"))
        moves = self._moves(topic.person)
        yield f"Where is {topic.person}{now}?", moves[-1:]
        if topic.verb != "go":
            handled = [event for event in self.events if event.noun == topic.noun][-1]
            # A thing goes with whoever has it, and stays behind once it is dropped.
            still_held = handled.verb == "get"
            carried = [move for move in self._moves(handled.person) if still_held or move.line < handled.line]
            yield f"Where is the {topic.noun}{now}?", [handled, carried[-1]]
        # `visit` is the last move to that room. If it is move 0, there is no room before it to ask about.
        elif before and (visit := max(at for at, move in enumerate(moves) if move.noun == topic.noun)):
            yield f"Where was {topic.person} before the {topic.noun}?", [moves[visit], moves[visit - 1]]

    def _moves(self, person: str) -> list[_Event]:
        """The events in which this person went to a room, oldest first."""
        return [event for event in self.events if event.person == person and event.verb == "go"]
