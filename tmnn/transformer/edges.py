"""The circuit of a compiled transformer: which parts of the model read what which others have written.

The parts have the names of TransformerLens's hooks. The edges follow from the layout that `building` gives
every machine, so they depend only on the number of heads and on whether the model is soft.
"""

from typing import NamedTuple

# A hook's name, and a head's number if the hook has one entry for each head.
_Node = tuple[str, int | None]


class HookEdge(NamedTuple):
    """The input of `target` needs what `source` adds to the stream. A head is None outside attention."""

    source: str
    source_head: int | None
    target: str
    target_head: int | None


def circuit_of(heads: int, soft: bool) -> list[HookEdge]:
    """The edges, in the order of their targets.

    `needs` maps each hook that reads the stream to the parts whose output it depends on.
    """
    token, position = ("hook_embed", None), ("hook_pos_embed", None)
    mlp_0, mlp_1 = ((f"blocks.{layer}.hook_mlp_out", None) for layer in (0, 1))
    # These are the heads of layer 0, which look back, and those of layer 1, which read the tapes.
    back, reading = ([(f"blocks.{layer}.attn.hook_result", h) for h in range(heads)] for layer in (0, 1))
    # The sources of the cell of the token so many places back
    cells: list[_Node] = [token, *back]
    needs: dict[_Node, list[_Node]] = {}
    for head in range(heads):
        needs["blocks.0.hook_q_input", head] = needs["blocks.0.hook_k_input", head] = [position]
        # A value reads only the token, but without the position LayerNorm would give it another scale.
        needs["blocks.0.hook_v_input", head] = [token, position]
    needs["blocks.0.hook_mlp_in", None] = [token, position, *(back if soft else back[-1:])]
    for head in range(heads):
        needs["blocks.1.hook_q_input", head] = [mlp_0 if soft else cells[-2 - head]]
        # Only the first column holds the input, whose cells come from MLP 0.
        needs["blocks.1.hook_k_input", head] = [token, position, cells[-1 - head], *[mlp_0] * (head == 0)]
        # Here the scale matters only if it is far off, as it is without the anchors.
        needs["blocks.1.hook_v_input", head] = [token] if soft else [token, position]
    needs["blocks.1.hook_mlp_in", None] = [token, position, *back, *reading]
    needs["blocks.1.hook_resid_post", None] = [mlp_1]
    return [HookEdge(*source, *target) for target, sources in needs.items() for source in sources]
