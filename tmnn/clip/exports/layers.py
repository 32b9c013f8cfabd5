"""A network as the arrays of a recurrent layer, in a type that holds every one of its numbers.

σ clips to [0, 1]. *Lines* are inputs that feed the net a symbol a tick, and *memory modules* store part of
its tapes outside it (see `ports`). The *safe depth* is how many symbols a stack may hold while every tick is
certain to be exact (see `floats.exactness`). `Terms` has the net's numbers as floats, with an entry for each
weight and bias. Its sources are the neurons, a constant 1 for the biases, and then the lines. `terms.bits` is
UNHELD for a number that the type cannot hold.
"""

import json

import numpy as np

from tmnn import limits
from tmnn.clip.exports.importing import noise_of
from tmnn.clip.floats.exactness import ANY_DEPTH, Grid
from tmnn.clip.floats.memory import attached_neurons
from tmnn.clip.floats.terms import UNHELD, Array, Terms
from tmnn.clip.network import ClipNet
from tmnn.clip.weight_file import write_interface
from tmnn.diagnostics import TmnnError, quoted

# What fills a module's row of an array, after its newest value. No activation is negative.
NO_VALUE = -1


class Layer:
    """Each tick is f(w·x + u·lines + b), where f is σ, or with `relu` is ReLU on twice as many units.

    A net that the type would change, or always round, is refused. `grid` is the test that a tick is exact.
    Where the safe depth is 0, `noise` tells of any numbers that no compile gives, which are then the cause.
    """

    def __init__(self, net: ClipNet, dtype: str, relu: bool) -> None:
        """Make the arrays `w`, `u`, `b` and `x0` in this type, and find their grid and safe depth."""
        # These are the neurons that memory modules read and write. The call raises if modules share one.
        if attached_neurons(net).size and relu:
            message = "this network has memory modules, which a torch.nn.RNN has no place for"
            raise TmnnError(message, "write an .onnx file, or use `tmnn.to_torch`")
        neurons = len(net.names)
        limits.DENSE_NEURONS.enforce(neurons * (1 + relu), "with two units for each neuron" if relu else "")
        self.net, self.dtype, self.relu, self.terms = net, dtype, relu, (terms := Terms(net, dtype))
        self._require_held()
        # With memory modules, `wide` admits sums that are exact only while few of their terms are active.
        self.grid = Grid(net, terms, relu=relu, wide=True)
        w, biases, u = (part.copy() for part in np.hsplit(terms.matrix(), [neurons, neurons + 1]))
        b, x0 = biases.ravel(), terms.initial.astype(dtype)
        # The ReLU layout also needs each b - 1 to be exact.
        always_rounds = self.grid.always_rounds or (relu and ((b - 1) + 1 != b).any())
        # `in_range` says that no number is too large, and `holds_blanks` that a chunk of blanks is exact.
        if always_rounds or not (terms.in_range and terms.holds_blanks):
            raise self._refusal(f"this network's sums can round in {dtype} on any input")
        if relu:
            # The first half of the units is relu(z) and the second relu(z - 1). `0 - w` avoids negative
            # zeros.
            w, u, b = np.block([[w, 0 - w], [w, 0 - w]]), np.vstack([u, u]), np.hstack([b, b - 1])
        self.w, self.u, self.b, self.x0 = w, u, b, np.pad(x0, (0, neurons * relu))
        self.safe_depth = self.grid.safe_depth
        self.noise = None if self.safe_depth else noise_of(net)

    def metadata(self) -> dict[str, str]:
        """The strings that an exported file carries beside its arrays."""
        return {
            "dtype": self.dtype,
            "safe_depth": "any" if self.safe_depth == ANY_DEPTH else str(self.safe_depth),
            "names": json.dumps(self.net.names),
            "meta": json.dumps(write_interface(self.net)),
        } | ({"h0": json.dumps(self.x0.tolist())} if self.relu else {})  # A state dict has no tensor for it.

    def tensors(self) -> dict[str, Array]:
        """The plain matrices, or with `relu` the state dict of a `torch.nn.RNN`."""
        if not self.relu:
            return {"W": self.w, "b": self.b, "x0": self.x0} | ({"U": self.u} if self.net.lines else {})
        # PyTorch wants at least one input, so a network without lines gets one that it ignores.
        zeros = np.zeros_like(self.b)
        inputs = self.u if self.net.lines else zeros[:, None]
        return {"weight_ih_l0": inputs, "weight_hh_l0": self.w, "bias_ih_l0": zeros, "bias_hh_l0": self.b}

    def _require_held(self) -> None:
        """Refuse the first number that the type cannot hold, and an initial value that is no activation."""
        net, terms, dtype = self.net, self.terms, self.dtype
        for term in np.flatnonzero(terms.bits == UNHELD):
            source, target = terms.sources[term], quoted(net.names[terms.targets[term]])
            origin = quoted(net.names[source]) if source < terms.neurons else "an input line"
            what = "the bias of" if source == terms.neurons else f"the weight from {origin} to"
            raise self._refusal(f"{dtype} cannot hold {what} {target} exactly")
        for name, value, bits in zip(net.names, net.initial, terms.initial_bits, strict=True):
            if bits == UNHELD:
                raise self._refusal(f"{dtype} cannot hold the initial value of {quoted(name)} exactly")
            if not 0 <= value <= 1:
                raise self._refusal(f"the initial value of {quoted(name)} is not between 0 and 1")

    def _refusal(self, message: str) -> TmnnError:
        """The error for a net that cannot be exported. Its hint names the likely cause.

        That is noisy weights, a universal net (the only kind with a `counter`), or too narrow a type.
        """
        if noise := noise_of(self.net):
            return TmnnError(f"{message}, as {noise.message}", noise.hint)
        if self.net.readout and self.net.readout.counter:
            return TmnnError(message, "this net holds a whole program: compile for another target")
        wider = "" if self.dtype == "float64" else "try float64; "
        return TmnnError(message, f"{wider}`tmnn run` is exact with any numbers")
