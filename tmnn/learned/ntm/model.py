"""A model is the NTM's cell with its parameters. It runs over whole sequences, and needs only numpy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tmnn.targets.ntm import cell
from tmnn.targets.ntm.cell import Config, Namespace, NtmState, Parameters, Tensor

_EMPTY = 1e-6  # a constant memory trains best (Collier and Beel, arXiv:1807.08518)


@dataclass(frozen=True)
class TrainedModel:
    config: Config
    parameters: Parameters
    rows: int

    def unroll(self, inputs: Tensor) -> Iterator[tuple[NtmState, Tensor]]:
        """The state and the logits after each step."""
        state = empty_state(np, self.config, self.rows, inputs.shape[1])
        for x in inputs:
            state, logits = cell.step(np, self.config, self.parameters, state, x)
            yield state, logits

    def logits(self, inputs: Tensor) -> Tensor:
        together = max(1, 2**17 // (self.rows * self.config.width))  # so that the memories stay in the cache
        parts = (inputs[:, at : at + together] for at in range(0, inputs.shape[1], together))
        return np.concatenate([[logits for _, logits in self.unroll(part)] for part in parts], axis=1)


def empty_state(xp: Namespace, config: Config, rows: int, count: int) -> NtmState:
    memory = xp.full((count, config.width, rows if config.heads else 1), _EMPTY, dtype="float32")
    return cell.start(xp, config, memory, xp.zeros((count, config.heads, config.width), dtype="float32"))


def initial_parameters(config: Config, chance: Generator) -> Parameters:
    """Random weights. The biases make write heads tend to step forward, and an LSTM to remember."""
    parameters = {
        name: chance.normal(0, shape[0] ** -0.5, shape) if name.endswith("weight") else np.zeros(shape)
        for name, shape in config.shapes.items()
    }
    parameters["heads.weight"] /= 2
    if config.controller == "lstm":
        parameters["controller.bias"][config.units : 2 * config.units] = 1
    biases = {name: np.zeros(shape) for name, shape in config.controls.items()}
    biases["gate"][: config.heads] = -3
    biases["shift"][: config.heads, cell.SHIFTS.index(1)] = 2
    biases["sharpness"][: config.heads] = 1
    parameters["heads.bias"] = np.concatenate([bias.ravel() for bias in biases.values()])
    return {name: values.astype(np.float32) for name, values in parameters.items()}
