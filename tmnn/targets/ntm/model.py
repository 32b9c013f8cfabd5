"""A compiled NTM as a model, and its file, which is a checkpoint of format 1 (see docs/files.md)."""

from typing import Any, Self

import numpy as np

from tmnn.formats.archives import ModelFile, pack_checkpoint, read_alphabet
from tmnn.levels.tapes import Progress, Stacks, Verdict
from tmnn.targets.model import Model
from tmnn.targets.ntm.layout import NtmWeights, config_for
from tmnn.targets.ntm.running import NtmRun

_MODEL, _FORMAT = "compiled-ntm", 1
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

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        file.require_target(cls.target, _FORMAT)
        meta = file.meta
        states = meta["states"].items()
        verdicts: dict[str, Verdict] = {
            each["state"].text(): each["verdict"].choice("accept", "reject", "halt") for each in states
        }
        alphabet = read_alphabet(meta)
        cells = meta["cells"].integer(least=3)
        config = config_for(len(verdicts), len(alphabet), len(file.array("controller.bias", None)), cells)
        parameters = {
            name: file.array(name, *shape).astype(np.float32) for name, shape in config.shapes.items()
        }
        weights = NtmWeights(config, parameters, cells, verdicts, meta["start"].choice(*verdicts), alphabet)
        ntm = cls(weights, meta["input"].text(), meta["head"].integer())
        ntm.annotations, ntm.warnings = meta.annotations(), file.warnings()
        return ntm
