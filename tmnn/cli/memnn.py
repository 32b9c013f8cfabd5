"""`tmnn memnn world`, `train`, `eval`, `ask`, `index` and `lookup`.

A Memory Network (see `tmnn/memnn`) answers a question about a *story*, which is a list of statements. It
first picks the statements that the answer rests on, its *supports*, one in each *hop*. An *index* is the
variant for a large memory of *facts*, each a subject, a relation and an object.

`check_output(output, endings, *inputs)` refuses, before any slow work, an output that cannot be written or
that would replace one of the inputs.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

from tmnn import limits
from tmnn.cli import arguments, streams
from tmnn.cli.arguments import Whole, number_option
from tmnn.cli.terminal import Exit, StatusLine, note, say, say_json, warn
from tmnn.diagnostics import TmnnError, counted, listed, percent, quoted
from tmnn.memnn.fact_training import train_index
from tmnn.memnn.facts import FactReader
from tmnn.memnn.index import HASHES, load_index, save_index
from tmnn.memnn.model import ask, load_model, save_model
from tmnn.memnn.stories import parse_stories, questions_of, vocabulary_of
from tmnn.memnn.text import sentence
from tmnn.memnn.training import Settings, train
from tmnn.memnn.world import World
from tmnn.model.files import write_file
from tmnn.model.inputs import UNDECODED


@click.group("memnn", cls=arguments.Commands)
def command() -> None:
    """Train Memory Networks, and ask them about stories and facts."""


_model_argument = click.argument("model_path", metavar="MODEL")
_output_option = click.option("-o", "--output", required=True, metavar="MODEL", help="Where to write it.")


def _file(
    path: str, limit: limits.Limit, progress: Callable[[str], None] = lambda _: None
) -> tuple[Iterator[str], str]:
    """The lines of a file, or of stdin for `-`, and its name for messages.

    The lines are read as they are needed. `limit` bounds their bytes, and `progress` is given a status text.
    """
    label = "<stdin>" if path == "-" else path

    def lines() -> Iterator[str]:
        # Too large a regular file is refused at once. A pipe has no size, so it is counted as it is read.
        limit.enforce(os.path.isfile(path) and Path(path).stat().st_size, label)  # noqa: PTH113
        count = size = 0
        for arrived in streams.lines(path):
            # `arrived` is a list of lines, in which UNDECODED finds any byte that was not UTF-8.
            text = "\n".join(arrived)
            if bad := UNDECODED.search(text):
                place = streams.place(path, count + text.count("\n", 0, bad.start()) + 1)
                raise TmnnError(f"{place}this is not UTF-8 text", "save the file as UTF-8")
            count, size = count + len(arrived), size + len(text.encode())
            limit.enforce(size, label)
            progress(f"reading {label}: {counted(count, 'line')}")
            yield from arrived

    return lines(), label


def _warn_of_unseen(unseen: Sequence[str], noun: str = "word") -> None:
    """Name the words, or answers, that were not in the model's training file."""
    if unseen:
        warn(f"the model never saw {counted(len(unseen), noun)}: {listed(unseen)}")


@command.command("world")
@click.option("-o", "--output", default="-", metavar="FILE", help="Where to write. Default: stdout.")
@number_option("--questions", "How many to ask.", default=3000)
@number_option("--difficulty", "Ask about one of the last N statements.", Whole(1, 5), default=5)
@click.option("--no-objects", is_flag=True, help="People only walk, and do not get and drop things.")
@click.option("--no-before", is_flag=True, help="Never ask where someone was before a room.")
@click.option("--stream", is_flag=True, help="Run the statements together, as a stream of words.")
@arguments.seed_option
def world_command(
    output: str, questions: int, difficulty: int, no_objects: bool, no_before: bool, stream: bool, seed: int
) -> None:
    """Write stories of the simulated world, in bAbI's format."""
    arguments.check_output(output, [".txt"], stdout=True)
    limits.WORLD_QUESTIONS.enforce(questions)
    world = World(not no_objects, difficulty, not no_before, stream)
    text = "".join(f"{line}\n" for line in world.lines(questions, seed))
    if output == "-":
        sys.stdout.write(text)  # `say` would spell out the tabs
    else:
        write_file(output, text.encode())
        note(f"wrote {output}: {counted(questions, 'question')}")


@command.command("train")
@click.argument("path", metavar="FILE")
@_output_option
@number_option("--hops", "Answer from N supports. Default: learn when to stop.", Whole(1, limits.HOPS.most))
@click.option("--no-time", is_flag=True, help="Hide the order of the statements.")
@number_option("--updates", "Gradient updates for picking supports, and as many for answering.", default=3000)
@arguments.seed_option
@arguments.json_option
def train_command(
    path: str, output: str, hops: int | None, no_time: bool, updates: int, seed: int, as_json: bool
) -> None:
    """Train a model on stories in bAbI's format."""
    arguments.check_output(output, [".npz"], path)
    stories = parse_stories(*_file(path, limits.STORY_BYTES))
    questions = questions_of(stories)
    if bare := sum(not question.supports for question in questions):
        warn(
            f"no supporting facts are given for {counted(bare, 'question')}",
            "one is guessed for each, by the words that it shares with the question and the answer",
        )
    model = train(stories, Settings(hops, not no_time, updates, seed))
    save_model(model, output)
    # `u_o` is the part of the model that picks supports. An `adaptive` model may stop before its last hop.
    count, most_hops = len(questions), model.u_o.hops
    accuracy = model.correct(stories) / count
    if as_json:
        say_json({"path": output, "questions": count, "hops": most_hops, "training_accuracy": accuracy})
    else:
        reach = ("up to " if model.adaptive else "") + counted(most_hops, "hop")
        note(f"wrote {output}: {reach}, {percent(accuracy)} right on {counted(count, 'training question')}")


@command.command("eval")
@_model_argument
@click.argument("path", metavar="FILE")
@arguments.json_option
def evaluate_command(model_path: str, path: str, as_json: bool) -> None:
    """Count a model's right answers on stories in bAbI's format."""
    model = load_model(model_path)
    stories = parse_stories(*_file(path, limits.STORY_BYTES))
    _warn_of_unseen(model.dictionary.unseen(vocabulary_of(stories)))
    _warn_of_unseen([quoted(answer) for answer in model.unseen_answers(stories)], "answer")
    correct, questions = model.correct(stories), len(questions_of(stories))
    if as_json:
        say_json({"accuracy": correct / questions, "correct": correct, "questions": questions})
    else:
        say(f"accuracy {percent(correct / questions)}: {correct:,} of {questions:,}")


@command.command("ask")
@_model_argument
@click.argument("story")
@click.argument("question")
@arguments.json_option
def ask_command(model_path: str, story: str, question: str, as_json: bool) -> Exit:
    """Answer a question about a story, with the supports.

    STORY is a file, `-` for stdin, or the text itself.
    """
    model = load_model(model_path)
    if _names_a_file(story):
        story = "\n".join(_file(story, limits.STORY_BYTES)[0])
    answer, supports, unseen = ask(model, story, question)
    _warn_of_unseen(unseen)
    if as_json:
        picked = [{"number": number, "text": text} for number, text in supports.items()]
        say_json({"answer": answer, "supports": picked, "unseen": unseen})
    elif answer is None:
        note("no answer: the model finds none in this story")
    else:
        say(answer)
        for number, text in supports.items():
            say(f"{number:>4}  {text}")
    return Exit.NO_ANSWER if answer is None else Exit.OK


def _names_a_file(story: str) -> bool:
    """Whether the argument exists as a file, is a single word, or ends like a file's name.

    A mistyped name must not be taken for a story.
    """
    # `Path.exists` raises on a name as long as a story.
    return os.path.exists(story) or bool(re.fullmatch(r"\S+|.*\.\w{1,4}", story))  # noqa: PTH110


@command.command("index")
@click.argument("facts_path", metavar="FACTS")
@click.argument("questions_path", metavar="QUESTIONS")
@_output_option
@number_option("--clusters", "Clusters of words. Default: two for every three stems, up to 5,000.")
@arguments.seed_option
@arguments.json_option
def index_command(
    facts_path: str, questions_path: str, output: str, clusters: int | None, seed: int, as_json: bool
) -> None:
    """Store a large memory of facts, and learn to search it.

    A line of FACTS has a subject, a relation and an object. A line of QUESTIONS has a question, and the
    subject and the relation that it is about. Tabs go between them.
    """
    arguments.only_one_stdin(facts_path, questions_path)
    arguments.check_output(output, [".npz"], facts_path, questions_path)
    with StatusLine() as status:
        files = (_file(path, limits.FACT_BYTES, status.show) for path in (facts_path, questions_path))
        # `read` parses both files, and gives the facts and the questions.
        index = train_index(*FactReader().read(*files), seed, clusters, status.show)
    with StatusLine() as status:
        status.show(f"writing {output}")
        save_index(index, output)
    # `text.lengths` has an entry for each fact.
    facts, words = len(index.facts.text.lengths), len(index.vocabulary.words)
    if as_json:
        say_json({"path": output, "facts": facts, "words": words})
    else:
        note(f"wrote {output}: {counted(facts, 'fact')}, {counted(words, 'word')}")


@command.command("lookup")
@_model_argument
@click.argument("questions", metavar="QUESTION...", nargs=-1, required=True)
@click.option(
    "--hash",
    "hashing",
    type=arguments.choice(HASHES),
    default="cluster",
    help="Score every fact, or those that share a word or a cluster with the question. Default: cluster.",
)
@arguments.json_option
def lookup_command(model_path: str, questions: tuple[str, ...], hashing: str, as_json: bool) -> Exit:
    """Print the facts that answer each question.

    MODEL is made by `index`.
    """
    # `sentence` splits a text into its words. Its second argument is what an error calls the text.
    asked = [sentence(question, "question") for question in questions]
    index, code = load_index(model_path), Exit.OK
    for question, words in zip(questions, asked, strict=True):
        _warn_of_unseen(index.vocabulary.dictionary.unseen(words))
        # The facts found share a subject and a relation. Each is spelled as (subject, relation, object).
        found = index.look_up(words, hashing)
        facts = [index.facts.spelled(fact) for fact in found.facts]
        # These are the subject's words that the question lacks, and likely names that only the question has.
        if unmatched := index.unmatched(words, found.facts[0]) if facts else []:
            subject = quoted(facts[0][0])
            warn(f"the subject {subject} is a guess, as these words do not match: {listed(unmatched)}")
        if as_json:
            row = {"question": question, "facts": facts, "candidates": found.candidates}
            say_json(row | {"unmatched": unmatched})
        else:
            for fact in facts:
                say(" | ".join(fact))
            # `text.lengths` has an entry for each fact.
            scored = f"scored {found.candidates:,} of {counted(len(index.facts.text.lengths), 'fact')}"
            note(scored if facts else f"no answer: the memory seems to lack it; {scored}")
        code = code if facts else Exit.NO_ANSWER
    return code
