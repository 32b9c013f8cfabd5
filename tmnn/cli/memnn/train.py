"""`tmnn memnn train`"""

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.memnn import shared
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import note, say_json
from tmnn.diagnostics import counted, percent


@click.command("train")
@click.argument("path", metavar="FILE")
@shared.output_option
@arguments.number_option(
    "--hops",
    "Always pick K supports. By default the model learns when to stop.",
    arguments.Whole(1, limits.HOPS.most),
    metavar="K",
)
@click.option("--no-time", is_flag=True, help="Hide the order of the statements.")
@arguments.number_option(
    "--updates", "Gradient updates for picking supports, and as many for answering.", default=3000
)
@arguments.seed_option
@arguments.json_option
def command(
    path: str, output: str, hops: int | None, no_time: bool, updates: int, seed: int, as_json: bool
) -> None:
    """Train a model on stories in bAbI's format."""
    from tmnn.learned.memnn.saving import save_model
    from tmnn.learned.memnn.stories import parse_stories, questions_of
    from tmnn.learned.memnn.training import Settings, train

    check_output(output, [".npz"], path)
    stories = parse_stories(*shared.read_text(path, limits.STORY_BYTES))
    questions = questions_of(stories)
    if bare := sum(not question.supports for question in questions):
        shared.warn(
            f"no supporting facts are given for {counted(bare, 'question')}",
            "one is guessed for each, by the words that it shares with the question and the answer",
        )
    model = train(stories, Settings(hops, not no_time, updates, seed))
    save_model(model, output)
    count, most_hops = len(questions), model.u_o.hops
    accuracy = model.correct(stories) / count
    if as_json:
        say_json({"path": output, "questions": count, "hops": most_hops, "training_accuracy": accuracy})
    else:
        reach = "up to " * model.adaptive + counted(most_hops, "hop")
        note(f"wrote {output}: {reach}, {percent(accuracy)} right on {counted(count, 'training question')}")
