"""`tmnn memnn eval`"""

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.memnn import shared
from tmnn.cli.terminal import say, say_json
from tmnn.diagnostics import percent, quoted


@click.command("eval")
@shared.model_argument
@click.argument("path", metavar="FILE")
@arguments.json_option
def command(model_path: str, path: str, as_json: bool) -> None:
    """Count a model's right answers on stories in bAbI's format."""
    from tmnn.learned.memnn.saving import load_model
    from tmnn.learned.memnn.stories import parse_stories, questions_of

    model = load_model(model_path)
    stories = parse_stories(*shared.read_text(path, limits.STORY_BYTES))
    shared.warn_of_unseen(model.unseen_words(stories))
    shared.warn_of_unseen([quoted(answer) for answer in model.unseen_answers(stories)], "answer")
    correct, questions = model.correct(stories), len(questions_of(stories))
    if as_json:
        say_json({"accuracy": correct / questions, "correct": correct, "questions": questions})
    else:
        say(f"accuracy {percent(correct / questions)}: {correct:,} of {questions:,}")
