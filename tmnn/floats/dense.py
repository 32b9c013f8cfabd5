"""A network as dense arrays, for other frameworks."""

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.floats.terms import Array, Terms
from tmnn.levels.network import Network


def matrices(net: Network, dtype: str) -> tuple[Array, Array, Array]:
    """W[target, source], b and x0. What the type cannot hold is rounded, and the safe depth is then 0."""
    limits.DENSE_NEURONS.enforce(len(net.names))
    terms = Terms(net, dtype)
    if not terms.in_range:
        raise TmnnError(f"the network has a number too large for {dtype}", "use a wider type")
    matrix, one = terms.matrix(), terms.neurons
    return matrix[:, :one].copy(), matrix[:, one].copy(), terms.initial.astype(dtype)
