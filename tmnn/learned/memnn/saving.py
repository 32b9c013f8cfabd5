"""A Memory Network is saved as a checkpoint. docs/files.md lists what that holds."""

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.formats.checkpoints import open_checkpoint, pack_checkpoint
from tmnn.formats.files import StrPath, write_file
from tmnn.formats.json_values import Meta
from tmnn.learned.memnn.model import MemoryNetwork, answer_bag
from tmnn.learned.memnn.scoring import Scorer, feature_count
from tmnn.learned.memnn.segmenter import ROLES, Segmenter
from tmnn.learned.memnn.words import Words

_MODEL, _FORMAT = "memnn", 1


def save_model(model: MemoryNetwork, path: StrPath) -> None:
    meta = {
        "words": model.words,
        "answers": model.answers,
        "hops": model.u_o.hops,
        "stop": "learned" if model.adaptive else "fixed",
        "time": "relative" if model.time else "none",
    }
    arrays = {"u_o": model.u_o.u, "u_r": model.u_r.u, "segmenter": model.segmenter.weights}
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays))


def load_model(path: StrPath) -> MemoryNetwork:
    with open_checkpoint(path, _MODEL, _FORMAT) as file:
        words, answers = distinct_texts(file.meta["words"]), distinct_texts(file.meta["answers"])
        limits.STORY_WORDS.enforce(max(len(words), len(answers)))
        if not {word for answer in answers for word in answer_bag(answer)} <= set(words):
            raise TmnnError("`meta.answers` has words that `meta.words` lacks")
        size, hops = len(words) + 1, file.meta["hops"].integer(1, limits.HOPS.most + 1)
        u_o, u_r = (
            Scorer(file.array(name, feature_count(size, hops), None).astype(np.float32), size, hops)
            for name in ("u_o", "u_r")
        )
        adaptive = file.meta["stop"].choice("learned", "fixed") == "learned"
        time = file.meta["time"].choice("relative", "none") == "relative"
        segmenter = Segmenter(file.array("segmenter", ROLES, size))
        return MemoryNetwork(words, answers, adaptive, time, segmenter, u_o, u_r)


def distinct_texts(meta: Meta) -> Words:
    texts = tuple(item.text() for item in meta.items())
    if not texts or len(set(texts)) < len(texts):
        raise TmnnError(f"`{meta.place}` is empty or has something twice")
    return texts
