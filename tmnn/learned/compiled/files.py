"""A compiled NTM as a checkpoint, format 1. docs/compiled-ntm.md describes it."""

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.learned.checkpoints import pack_checkpoint, unpack_checkpoint
from tmnn.learned.compiled.layout import CompiledNtm, config_for
from tmnn.levels.tapes import Verdict, is_symbol

_MODEL, _FORMAT = "compiled-ntm", 1


def write_ntm(ntm: CompiledNtm) -> bytes:
    meta = {
        "target": "ntm",
        "requires": ["ntm"],
        "cells": ntm.cells,
        "states": [{"state": state, "verdict": verdict} for state, verdict in ntm.verdicts.items()],
        "start": ntm.start,
        "alphabet": ntm.alphabet,
        "input": ntm.default_input,
        "head": ntm.default_head,
    }
    return pack_checkpoint(_MODEL, _FORMAT, meta, ntm.parameters)


def read_ntm(data: bytes, label: str) -> CompiledNtm:
    with unpack_checkpoint(data, label, _MODEL, _FORMAT) as checkpoint:
        meta = checkpoint.meta
        states = meta["states"].items()
        verdicts: dict[str, Verdict] = {
            each["state"].text(): each["verdict"].choice("accept", "reject", "halt") for each in states
        }
        alphabet = tuple(symbol.text() for symbol in meta["alphabet"].items())
        limits.SYMBOLS.enforce(len(alphabet))
        if not alphabet or len(set(alphabet)) < len(alphabet) or not all(map(is_symbol, alphabet)):
            raise TmnnError("`meta.alphabet` is not a list of different symbols")
        cells = meta["cells"].integer(least=3)
        config = config_for(
            len(verdicts), len(alphabet), len(checkpoint.array("controller.bias", None)), cells
        )
        return CompiledNtm(
            config,
            {
                name: checkpoint.array(name, *shape).astype(np.float32)
                for name, shape in config.shapes.items()
            },
            cells,
            verdicts,
            meta["start"].choice(*verdicts),
            alphabet,
            meta["input"].text(),
            meta["head"].integer(),
        )
