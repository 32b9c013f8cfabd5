"""`tmnn memnn train`"""

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.memnn import options
from tmnn.cli.terminal import note, say_json
from tmnn.diagnostics import counted


@click.command("train")
@click.argument("path", metavar="FILE")
@options.output_option
@click.option(
    "--hops",
    type=click.IntRange(1, limits.HOPS.most),
    metavar="K",
    help="Always pick K supports. By default the model learns when to stop.",
)
@click.option("--no-time", is_flag=True, help="Hide the order of the statements.")
@click.option(
    "--steps",
    type=arguments.POSITIVE,
    default=3000,
    metavar="N",
    help="Updates of O, and of R. Default: 3,000.",
)
@arguments.seed_option
@arguments.json_option
def command(
    path: str, output: str, hops: int | None, no_time: bool, steps: int, seed: int, as_json: bool
) -> None:
    """Train a model on stories in bAbI's format."""
    from tmnn.learned.memnn.saving import save_model
    from tmnn.learned.memnn.stories import parse_stories, questions_of
    from tmnn.learned.memnn.training import Settings, train

    options.check_output(output, path)
    stories = parse_stories(*options.read_text(path, limits.STORY_BYTES))
    questions = questions_of(stories)
    if bare := sum(not question.supports for question in questions):
        options.warn(
            f"no supporting facts are given for {counted(bare, 'question')}",
            "one is guessed for each, by the words that it shares with the question and the answer",
        )
    model = train(stories, Settings(hops, not no_time, steps, seed))
    save_model(model, output)
    count, most_hops = len(questions), model.u_o.hops
    accuracy = model.correct(stories) / count
    if as_json:
        say_json({"path": output, "questions": count, "hops": most_hops, "training_accuracy": accuracy})
    else:
        reach = "up to " * model.adaptive + counted(most_hops, "hop")
        note(f"wrote {output}: {reach}, {accuracy:.1%} right on {counted(count, 'training question')}")
