"""Hashing saves time in a large memory: only the facts that share a bucket with the question are scored.

There is a bucket for each word, or for each cluster of words. A sentence is in those of all its words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tmnn.learned.memnn.fact_model import FactModel
from tmnn.learned.memnn.words import Array, Words

HASHES = ("none", "word", "cluster")


class Found(NamedTuple):
    facts: list[int]
    candidates: int


class Index:
    def __init__(self, model: FactModel, hashing: str) -> None:
        self.model = model
        bucket_of = np.arange(len(model.u)) if hashing == "word" else model.clusters
        self.buckets = None if hashing == "none" else _Buckets(model, bucket_of)

    def look_up(self, question: Words) -> Found:
        words = self.model.numbers(question)
        candidates = None if self.buckets is None else self.buckets.facts(words)
        scored = len(self.model.facts.triples if candidates is None else candidates)
        return Found(self.model.best(words, candidates).tolist(), scored)


class _Buckets:
    """The facts of bucket b are `contents[starts[b] : starts[b + 1]]`."""

    def __init__(self, model: FactModel, bucket_of: Array) -> None:
        facts, buckets = [], []
        for bags in model.facts.keys.pairs:
            for words in model.bag_words.T:
                (present,) = np.nonzero(words[bags])
                facts.append(present)
                buckets.append(bucket_of[words[bags[present]]])
        places = np.concatenate(buckets)
        self.bucket_of = bucket_of
        self.contents = np.concatenate(facts).astype(np.int32)[places.argsort(kind="stable")]
        self.starts = np.append(0, np.bincount(places, minlength=len(bucket_of)).cumsum())

    def facts(self, words: Sequence[int]) -> Array:
        buckets = {0, *self.bucket_of[list(words)].tolist()}  # bucket 0 is empty
        parts = [self.contents[self.starts[at] : self.starts[at + 1]] for at in buckets]
        facts = np.sort(np.concatenate(parts))
        return np.asarray(facts[np.diff(facts, prepend=-1) > 0])  # each fact once
