"""`tmnn memnn index`"""

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.memnn import options
from tmnn.cli.terminal import note
from tmnn.diagnostics import counted


@click.command("index")
@click.argument("facts_path", metavar="FACTS")
@click.argument("questions_path", metavar="QUESTIONS")
@options.output_option
@click.option(
    "--clusters", type=arguments.POSITIVE, metavar="K", help="Default: one for every five words, up to 5,000."
)
@arguments.seed_option
def command(facts_path: str, questions_path: str, output: str, clusters: int | None, seed: int) -> None:
    """Store a large memory of facts, and learn to search it.

    A line of FACTS has a subject, a relation and an object. A line of QUESTIONS has a question, and the
    subject and the relation that it is about. Tabs go between them.
    """
    from tmnn.learned.memnn.fact_model import save_fact_model
    from tmnn.learned.memnn.fact_training import train_facts
    from tmnn.learned.memnn.facts import parse_facts, parse_questions

    arguments.only_one_stdin(facts_path, questions_path)
    options.check_output(output, facts_path, questions_path)
    facts = parse_facts(*options.read_text(facts_path, limits.FACT_BYTES))
    questions = parse_questions(*options.read_text(questions_path, limits.FACT_BYTES), facts)
    model = train_facts(facts, questions, seed, clusters)
    save_fact_model(model, output)
    note(f"wrote {output}: {counted(len(facts.triples), 'fact')}, {counted(len(model.words), 'word')}")
