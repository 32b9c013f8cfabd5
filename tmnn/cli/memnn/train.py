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
@click.option("--time/--no-time", default=True, help="Whether the model knows the order of the statements.")
@click.option("--steps", type=arguments.POSITIVE, default=3000, metavar="N", help="Default: 3,000.")
@arguments.seed_option
@arguments.json_option
def command(
    path: str, output: str, hops: int | None, time: bool, steps: int, seed: int, as_json: bool
) -> None:
    """Train a model on stories in bAbI's format."""
    from tmnn.learned.memnn.saving import save_model
    from tmnn.learned.memnn.stories import parse_stories
    from tmnn.learned.memnn.training import Settings, train

    options.check_output(output, path)
    stories = parse_stories(*options.read_text(path, limits.STORY_BYTES))
    questions = [question for story in stories for question in story.questions]
    if bare := sum(not question.supports for question in questions):
        options.warn(
            f"no supporting facts are given for {counted(bare, 'question')}",
            "one is guessed for each, by the words that it shares with the question and the answer",
        )
    model = train(stories, Settings(hops, time, steps, seed))
    save_model(model, output)
    accuracy = model.correct(stories) / len(questions)
    if as_json:
        say_json(
            {
                "path": output,
                "questions": len(questions),
                "hops": model.u_o.hops,
                "training_accuracy": accuracy,
            }
        )
    else:
        reach = "up to " * model.adaptive + counted(model.u_o.hops, "hop")
        note(
            f"wrote {output}: {reach}, {accuracy:.1%} right on {counted(len(questions), 'training question')}"
        )
