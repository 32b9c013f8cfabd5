"""A compiled NTM as a model, and its file, which is a checkpoint of format 1 (see docs/files.md)."""

from typing import Any

import numpy as np

from tmnn.formats.archives import blamed_on, ignored, unpack
from tmnn.formats.checkpoints import Checkpoint, pack_checkpoint
from tmnn.formats.metadata import read_alphabet, require_features
from tmnn.levels.tapes import Progress, Stacks, Verdict
from tmnn.targets.model import Model
from tmnn.targets.ntm.layout import NtmWeights, config_for
from tmnn.targets.ntm.running import NtmRun

_MODEL, _FORMAT = "compiled-ntm", 1
_KEYS = {"model", "format", "target", "requires", "cells", "states", "start", "alphabet", "input", "head"}
_USUAL_NUMBERS = 10_000


class CompiledNtm(Model):
    target, tapes, noun = "ntm", 1, "NTM"
    unproved = "an NTM is exact only because floats saturate, which the proof does not cover"

    def __init__(self, weights: NtmWeights, default_input: str, default_head: int) -> None:
        self._weights, self.alphabet = weights, weights.alphabet
        self.default_input, self.default_head = default_input, default_head
        self.annotations: dict[str, object] = {}

    def start(self, stacks: Stacks, progress: Progress | None = None) -> NtmRun:
        return NtmRun(self._weights, stacks, progress)

    def facts(self) -> dict[str, Any]:
        ntm = self._weights
        return {
            "target": self.target,
            "neurons": ntm.config.units,
            "weights": ntm.weight_count,
            "cells": ntm.cells,
        }

    @property
    def step_cost(self) -> int:
        ntm = self._weights
        return 3 + ntm.config.width * (ntm.cells + ntm.config.units) // _USUAL_NUMBERS

    @property
    def room(self) -> int:
        return self._weights.cells

    def to_bytes(self) -> bytes:
        ntm = self._weights
        meta = {
            "target": self.target,
            "requires": [self.target],
            "cells": ntm.cells,
            "states": [{"state": state, "verdict": verdict} for state, verdict in ntm.verdicts.items()],
            "start": ntm.start,
            "alphabet": ntm.alphabet,
            "input": self.default_input,
            "head": self.default_head,
        }
        return pack_checkpoint(_MODEL, _FORMAT, meta | self.annotations, ntm.parameters)


def read_ntm(data: bytes, label: str) -> CompiledNtm:
    with blamed_on(label):
        arrays, meta = unpack(data, "weight file")
        checkpoint = Checkpoint(meta, arrays).up_to(_FORMAT)
        require_features(meta, CompiledNtm.target)
        states = meta["states"].items()
        verdicts: dict[str, Verdict] = {
            each["state"].text(): each["verdict"].choice("accept", "reject", "halt") for each in states
        }
        alphabet = read_alphabet(meta)
        cells = meta["cells"].integer(least=3)
        config = config_for(
            len(verdicts), len(alphabet), len(checkpoint.array("controller.bias", None)), cells
        )
        parameters = {
            name: checkpoint.array(name, *shape).astype(np.float32) for name, shape in config.shapes.items()
        }
        weights = NtmWeights(config, parameters, cells, verdicts, meta["start"].choice(*verdicts), alphabet)
        ntm = CompiledNtm(weights, meta["input"].text(), meta["head"].integer())
    ntm.annotations = {key: member.value for key, member in meta.members().items() if key not in _KEYS}
    ntm.warnings = ignored(data, meta, parameters, _KEYS)
    return ntm
