"""In a large memory of facts, O (see `model`) takes one hop, to the fact y with the best Φ(x)ᵀUᵀUΦ(y).

Φ is a bag of words, x the question, and y a fact's subject and relation. The fact's object is the answer, so
there is nothing left for R to learn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.formats.checkpoints import open_checkpoint, pack_checkpoint
from tmnn.formats.files import StrPath, write_file
from tmnn.learned.memnn.facts import Facts
from tmnn.learned.memnn.saving import distinct_texts
from tmnn.learned.memnn.words import Array, Dictionary, Words

_MODEL, _FORMAT = "memnn-facts", 1


@dataclass(frozen=True)
class FactModel:
    facts: Facts
    words: Words
    u: Array  # a row for each word, after a row of zeros
    clusters: Array  # of each word, from 1

    def numbers(self, words: Words) -> list[int]:
        """The numbers of those words that the model knows."""
        return [self._numbers[word] for word in dict.fromkeys(words) if word in self._numbers]

    def unseen(self, words: Words) -> list[str]:
        return [word for word in dict.fromkeys(words) if word not in self._numbers]

    def best(self, question: Sequence[int], candidates: Array | None = None) -> Array:
        """The best of the candidates, or of all facts, and any others with the same subject and relation."""
        pairs = self.facts.keys.pairs
        if candidates is not None:
            pairs = pairs.take(candidates, axis=1)
        if not pairs.size or not question:
            return np.zeros(0, int)
        x, y = self.u[question].sum(axis=0), self._embedded_bags
        # Picking rows out of `y` costs about as much as scoring ten times as many in place.
        subject_scores, relation_scores = y[pairs] @ x if 10 * pairs.size < len(y) else (y @ x)[pairs]
        top = (subject_scores + relation_scores).argmax()
        (found,) = np.nonzero((pairs == pairs[:, top, None]).all(axis=0))
        return found if candidates is None else candidates[found]

    @cached_property
    def bag_words(self) -> Array:
        """A row of word numbers for each bag of the facts' keys."""
        return Dictionary(self.words).rows(list(self.facts.keys.bags))

    @cached_property
    def _embedded_bags(self) -> Array:
        return embed(self.u, self.bag_words)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return Dictionary(self.words).numbers


def embed(u: Array, rows: Array) -> Array:
    """UΦ of each row of word numbers."""
    return np.asarray(sum(u[column] for column in rows.T))


def save_fact_model(model: FactModel, path: StrPath) -> None:
    meta = {"words": model.words, "phrases": model.facts.phrases}
    arrays = {"u": model.u, "clusters": model.clusters, "facts": model.facts.triples}
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays))


def load_fact_model(path: StrPath) -> FactModel:
    with open_checkpoint(path, _MODEL, _FORMAT) as file:
        words, phrases = distinct_texts(file.meta["words"]), distinct_texts(file.meta["phrases"])
        limits.FACT_WORDS.enforce(len(words))
        size = len(words) + 1
        facts = Facts(phrases, _numbers_below(len(phrases), file.array("facts", None, 3), "facts"))
        clusters = _numbers_below(size, file.array("clusters", size), "clusters")
        model = FactModel(facts, words, file.array("u", size, None).astype(np.float32), clusters)
        if model.bag_words.max() >= size:
            raise TmnnError("`meta.phrases` has words that `meta.words` lacks")
        return model


def _numbers_below(end: int, array: Array, name: str) -> Array:
    if array.dtype.kind != "i" or not array.size or array.min() < 0 or array.max() >= end:
        raise TmnnError(f"`{name}` must hold whole numbers from 0 to {end - 1:,}")
    return array
