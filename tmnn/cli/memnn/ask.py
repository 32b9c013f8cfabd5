"""`tmnn memnn ask`"""

import os
import re

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.memnn import shared
from tmnn.cli.terminal import say, say_json


@click.command("ask")
@shared.model_argument
@click.argument("story")
@click.argument("question")
@arguments.json_option
def command(model_path: str, story: str, question: str, as_json: bool) -> None:
    """Answer a question about a story, with the supports.

    STORY is a file, `-` for stdin, or the text itself.
    """
    from tmnn.learned.memnn.asking import ask
    from tmnn.learned.memnn.saving import load_model

    model = load_model(model_path)
    if _names_a_file(story):
        story, _ = shared.read_text(story, limits.STORY_BYTES)
    answer, supports, unseen = ask(model, story, question)
    shared.warn_of_unseen(unseen)
    if as_json:
        picked = [{"number": number, "text": text} for number, text in supports.items()]
        say_json({"answer": answer, "supports": picked, "unseen": unseen})
        return
    say(answer)
    for number, text in supports.items():
        say(f"{number:>4}  {text}")


def _names_a_file(story: str) -> bool:
    """A mistyped name must not be taken for a story."""
    # `Path.exists` raises on a name as long as a story.
    return os.path.exists(story) or bool(re.fullmatch(r"\S+|.*\.\w{1,4}", story))  # noqa: PTH110
