"""A synthetic base of facts, with questions that paraphrase them.

Each entity has a name, and an alias that occurs in no fact. Each relation has a word, and two synonyms that
occur in no fact. Only the training questions tie them together.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

_FORMS = ("what does {} {}", "who did {} {}", "{} would {} what", "tell me what {} can {}")


class FactBase(NamedTuple):
    facts: str
    training: str
    held_out: list[tuple[str, set[int]]]  # a question, and the facts that answer it


def generate(seed: int, facts: int, training: int, held_out: int) -> FactBase:
    """No held-out question is about a subject and relation that a training question is about."""
    random = np.random.default_rng(seed)
    entities, relations = facts // 100, facts // 1000
    triples = random.integers([entities, relations, entities], size=(facts, 3)).tolist()
    answers = defaultdict(set)
    for fact, (subject, relation, _) in enumerate(triples):
        answers[subject, relation].add(fact)
    every = list(answers)
    pairs = [every[at] for at in random.permutation(len(every))[: held_out + training]]
    wordings = random.integers([len(_FORMS), 2, 3], size=(len(pairs), 3)).tolist()
    questions = [
        _FORMS[form].format(
            f"entity{subject}{('', 'a')[alias]}", f"relation{relation}{('', 'a', 'b')[synonym]}"
        )
        for (subject, relation), (form, alias, synonym) in zip(pairs, wordings, strict=True)
    ]
    asked = list(zip(questions, pairs, strict=True))
    return FactBase(
        "".join("entity{}\trelation{}\tentity{}\n".format(*triple) for triple in triples),
        "".join("{}\tentity{}\trelation{}\n".format(question, *pair) for question, pair in asked[held_out:]),
        [(question, answers[pair]) for question, pair in asked[:held_out]],
    )
