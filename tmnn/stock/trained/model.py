"""A trained net as a model. Its file is PyTorch's state dict, with the alphabet and the classes as `meta`.

It takes one symbol in each step, and runs in float32. Its state is its answer to the word so far.

The net reads a word and then names a *class*, the one with the greatest logit. A class is "accept", "reject",
or an output that goes with accepting. To pass for a machine it has one tape, which is given as two *stacks*:
stack 0 is what lies left of the head, and stack 1 is the rest. `ending_of` turns a class into its pair
(verdict, output).
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self, cast

import numpy as np

from tmnn.diagnostics import TmnnError, listed, quoted
from tmnn.model.archives import Arrays, ModelFile, pack_checkpoint, read_alphabet
from tmnn.model.json_values import Meta
from tmnn.model.model import Model
from tmnn.model.runs import Run
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, Verdict, is_symbol
from tmnn.stock.cells import CELLS, Reals
from tmnn.stock.trained.dfa import VERDICTS, ending_of
from tmnn.stock.trained.recurrent import CellLayer, Recurrent

TARGET, FORMAT = "trained", 1


class TrainedNet(Model):
    """`symbols` are in the order of the embedding's rows, and `classes` in that of the logits.

    `alphabet` is all that the tape can show: a blank, the symbols, and the characters of the outputs.
    """

    target, tapes = TARGET, 1

    def __init__(self, file: ModelFile) -> None:
        """Read the symbols, the classes and the weights from a file, and check that they suit each other."""
        file.require_target(TARGET, FORMAT)
        self._meta, self._arrays = (meta := file.meta), dict[str, Reals]()
        self.symbols = read_alphabet(meta)
        self.classes = tuple(name.text() for name in meta["classes"].items())
        self.recurrent = self._read_weights(file)
        if len({*self.classes} - {""}) < len(self.classes) or not all(map(is_symbol, "".join(self.classes))):
            raise TmnnError("each class needs a name of its own, in one line")
        if len(self.classes) != (count := len(self.recurrent.readout_bias)):
            hint = 'name each in `classes`, as "accept", "reject" or an output'
            raise TmnnError(f"the readout tells {count} classes apart, not {len(self.classes)}", hint)
        # A model needs a blank. It is `_`, or if that is in use, the first free character from `□` on.
        taken = "".join(self.symbols + self.classes)
        blank = next(each for each in map(chr, [ord("_"), *range(ord("□"), 2**16)]) if each not in taken)
        self.alphabet = (blank, *sorted(set("".join({*self.symbols, *self.classes} - {*VERDICTS}))))
        self.annotations, self.warnings = meta.annotations(), file.warnings()

    def _read_weights(self, file: ModelFile) -> Recurrent:
        """Read the arrays by PyTorch's names. The readout and the embedding tell the others' shapes."""

        def read(name: str, *shape: int | None) -> Reals:
            """A float32 array of this shape, where None is any size. `_arrays` keeps it, to save it again."""
            if (array := file.array(name, *shape)).dtype != np.float32 or not array.size:
                raise TmnnError(f"`{name}` does not hold numbers of the type float32")
            return self._arrays.setdefault(name, array)

        cell, count = file.meta["cell"].choice("rnn", "relu", "gru", "lstm"), file.meta["layers"].integer(1)
        weight, embedding = read("readout.weight", None, None), read("embedding", len(self.symbols), None)
        bias, (units, width) = read("readout.bias", len(weight)), (weight.shape[1], embedding.shape[1])
        # A parameter has a block of `units` rows for each gate and for the candidate. A ReLU cell is not in
        # `CELLS`, and has one block, as a tanh RNN has.
        rows, layers = units * len(CELLS.get(cell, CELLS["rnn"]).blocks), []
        for index in range(count):
            # These are for `weight_ih`, `weight_hh`, `bias_ih` and `bias_hh`. Only layer 0 reads the
            # embedding.
            shapes = (rows, units if index else width), (rows, units), (rows,), (rows,)
            named = zip(CellLayer._fields, shapes, strict=True)
            layers.append(CellLayer(*(read(f"{name}_l{index}", *shape) for name, shape in named)))
        initial = [read(name, count, units) for name in ("h0", "c0")[: 1 + (cell == "lstm")]]
        # A single logit competes with a constant 0, which comes first and so wins a tie.
        if len(weight) == 1:
            weight, bias = np.pad(weight, ((1, 0), (0, 0))), np.pad(bias, (1, 0))
        return Recurrent(cell, tuple(layers), embedding, np.ravel(initial), weight, bias)

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        return cls(file)

    @classmethod
    def of(cls, cell: str, symbols: Sequence[str], classes: Sequence[str], arrays: Arrays) -> Self:
        """A net from its parts. `arrays` have the names that they have in a file."""
        meta = {"format": FORMAT, "target": TARGET, "requires": [TARGET], "cell": cell}
        meta |= {"layers": len(arrays["h0"]), "alphabet": list(symbols), "classes": list(classes)}
        return cls(ModelFile(Meta(meta, "meta"), arrays))

    def to_bytes(self) -> bytes:
        return pack_checkpoint(TARGET, FORMAT, cast("dict[str, Any]", self._meta.value), self._arrays)

    def numbers(self, word: str) -> list[int]:
        """Each symbol's place in `symbols`. That is its row of the embedding, called its input *line*."""
        lines = {symbol: line for line, symbol in enumerate(self.symbols)}
        if strangers := set(word).difference(lines):
            hint = f"it reads {listed(self.symbols)}"
            raise TmnnError(f"the net has no input line for {quoted(min(strangers))}", hint)
        return [lines[symbol] for symbol in word]

    def spelled(self, numbers: Any) -> str:
        return "".join(self.symbols[number] for number in numbers)

    def covering(self, word: str, *further_tapes: str) -> Self:
        """This net, if it can read the word. It cannot take on new symbols, so `numbers` raises for those."""
        self.numbers(word)
        return self

    def start(self, stacks: Stacks, progress: Progress | None = None) -> "TrainedRun":
        if stacks[0]:
            raise TmnnError("a trained net reads a word from its start", "leave out --head")
        return TrainedRun(self, stacks[1])

    def facts(self) -> dict[str, Any]:
        net, read_out = self.recurrent, self._arrays["readout.weight"].size
        sizes = {"target": self.target, "neurons": len(net.initial), "weights": net.weights + read_out}
        shape = {"cell": net.cell, "layers": len(net.layers), "units": net.units}
        return {**sizes, **shape, "alphabet": list(self.symbols), "classes": list(self.classes)}

    def description(self) -> Iterator[tuple[str, object]]:
        for name, value in self.facts().items():
            yield name, listed(value) if isinstance(value, list) else value


class TrainedRun(Run):
    """The tape holds what is left of the word, and at the halt the output."""

    steps: int = 0

    def __init__(self, net: TrainedNet, word: str) -> None:
        self._net, self._word, self._numbers = net, word, net.numbers(word)
        self._hidden, self.tick = net.recurrent.initial[None], 0

    def seek(self, step: int, max_steps: int) -> bool:
        """Read symbols up to this step. It is False if the word ends first, which is the halt.

        `max_steps` is not used, since every step reads a symbol.
        """
        symbols = self._numbers[self.steps : step]
        self._hidden = self._net.recurrent.after(symbols, self._hidden)
        self.steps = self.tick = self.steps + len(symbols)
        self.stop = Stop.HALT if self.steps < step else None
        return not self.halted

    def configuration(self) -> Configuration:
        """The state is the class that the net names now. The tape has the unread input, or the output."""
        name = self._net.classes[self._net.recurrent.answers(self._hidden)[0]]
        return Configuration(name, ("", self._word[self.steps :] or ending_of(name)[1]))

    def verdict(self) -> Verdict:
        return ending_of(str(self.configuration().state))[0]

    def finish(self, max_steps: int) -> Result:
        """Read the word, or its first `max_steps` symbols. If any are left, the verdict is `limit`."""
        # `seek` reads the symbols. It is true also if they end exactly at the limit, so the rest is checked.
        blank, is_too_long = self._net.alphabet[0], self.seek(max_steps, max_steps) and self._word[max_steps:]
        if not np.isfinite(self._net.recurrent.logits(self._hidden)).all():
            return Result.undecodable(OverflowError("the net's values overflow float32"), self.tick, blank)
        verdict = Stop.LIMIT if is_too_long else self.verdict()
        return Result.reached(verdict, self.configuration(), self.steps, self.tick, blank)
