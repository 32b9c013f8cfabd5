"""`tmnn memnn index`"""

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.memnn import shared
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import note, say_json
from tmnn.diagnostics import counted


@click.command("index")
@click.argument("facts_path", metavar="FACTS")
@click.argument("questions_path", metavar="QUESTIONS")
@shared.output_option
@arguments.number_option("--clusters", "Clusters of words. Default: one for every five words, up to 5,000.")
@arguments.seed_option
@arguments.json_option
def command(
    facts_path: str, questions_path: str, output: str, clusters: int | None, seed: int, as_json: bool
) -> None:
    """Store a large memory of facts, and learn to search it.

    A line of FACTS has a subject, a relation and an object. A line of QUESTIONS has a question, and the
    subject and the relation that it is about. Tabs go between them.
    """
    from tmnn.learned.memnn.fact_model import save_fact_model
    from tmnn.learned.memnn.fact_training import train_facts
    from tmnn.learned.memnn.facts import parse_facts, parse_questions

    arguments.only_one_stdin(facts_path, questions_path)
    check_output(output, [".npz"], facts_path, questions_path)
    facts = parse_facts(*shared.read_text(facts_path, limits.FACT_BYTES))
    questions = parse_questions(*shared.read_text(questions_path, limits.FACT_BYTES), facts)
    model = train_facts(facts, questions, seed, clusters)
    save_fact_model(model, output)
    if as_json:
        say_json({"path": output, "facts": len(facts.triples), "words": len(model.words)})
    else:
        note(f"wrote {output}: {counted(len(facts.triples), 'fact')}, {counted(len(model.words), 'word')}")
