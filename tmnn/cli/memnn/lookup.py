"""`tmnn memnn lookup`"""

import click

from tmnn.cli import arguments
from tmnn.cli.memnn import shared
from tmnn.cli.terminal import Exit, note, say, say_json
from tmnn.diagnostics import counted


@click.command("lookup")
@shared.model_argument
@click.argument("questions", metavar="QUESTION...", nargs=-1, required=True)
@click.option(
    "--hash",
    "hashing",
    type=arguments.choice(["none", "word", "cluster"]),
    default="cluster",
    help="Score every fact, or those that share a word or a cluster with the question. Default: cluster.",
)
@arguments.json_option
def command(model_path: str, questions: tuple[str, ...], hashing: str, as_json: bool) -> Exit:
    """Print the facts that answer each question.

    MODEL is made by `index`.
    """
    from tmnn.learned.memnn.fact_model import load_fact_model
    from tmnn.learned.memnn.hashing import Index
    from tmnn.learned.memnn.lines import sentence

    asked = [sentence(question, "question") for question in questions]
    model = load_fact_model(model_path)
    index, code = Index(model, hashing), Exit.OK
    for question, words in zip(questions, asked, strict=True):
        shared.warn_of_unseen(model.unseen(words))
        found = index.look_up(words)
        facts = [model.facts.spelled(fact) for fact in found.facts]
        if as_json:
            say_json({"question": question, "facts": facts, "candidates": found.candidates})
        else:
            for fact in facts:
                say(" | ".join(fact))
            scored = f"scored {found.candidates:,} of {counted(len(model.facts.triples), 'fact')}"
            note(scored if facts else f"no answer: {scored}")
        code = code if facts else Exit.NO_ANSWER
    return code
