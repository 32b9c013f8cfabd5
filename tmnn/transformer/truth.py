"""The ground truth of a transformer: what its neurons are for, what they do, its rules and its circuit.

Its *neurons* are the coordinates of the residual stream, as the last MLP reads them, and then the units of
both MLPs. What the last MLP adds to the stream is only the code of the next token.

The model writes a machine's run as a *transcript* (see `transcript`): ⟨begin⟩, the input, <run>, and then
*rounds*. A round is a *cell* token for each of the k *columns* (tapes, or a PDA's stacks), which says where
its head is, and then a *word*, which gives the writes, the moves and the next state. Tokens are numbered with
the words first, and then the cells. A cell that no word has written is *fresh*.

Each layer has k heads. Those of layer 0 look back 1 to k tokens, and head j of layer 1 reads column j by
attending to the word that last wrote its cell. The stream is made of named *parts*, which `building` lays
out. A *soft* model is the variant through which gradients can pass. The other has *anchors*: two huge
constants in the positions' embeddings, which fix LayerNorm's scale.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.clip.roles import Role, RoleKind
from tmnn.diagnostics import quoted
from tmnn.model.dissection import Probe, Response
from tmnn.model.tapes import UndecodableError, partner
from tmnn.transformer.gpt2 import LAYERS, OVERFLOW, Decoder, Floats, Gpt2
from tmnn.transformer.transcript import FIRST_CELL, Control, Word
from tmnn.transformer.vocabulary import BEGIN, END, RUN, Vocabulary

# A hook's name, and a head's number if the hook has one entry for each head.
_Node = tuple[str, int | None]

_ROWS_AT_ONCE = 256
# The kind of each part of the stream, by its name less any number. The other parts are flags.
_PARTS: dict[RoleKind, str] = {"state": "state", "entering": "next", "read": "read", "write": "write keep"}
_PARTS |= {"move": "move", "address": "cell new_cell sought", "position": "time era", "unused": "unused"}
_PARTS |= {"constant": "anchors fillers zero"}
_KINDS = {part: kind for kind, parts in _PARTS.items() for part in parts.split()}


@np.errstate(all="ignore")
def patterns(gpt: Gpt2, tokens: Sequence[int]) -> Floats:
    """The attention, as [layers, heads, tokens, tokens]."""
    # A layer's `projected` has its queries, keys and values. Here each is [layers, heads, tokens, a head's
    # width]. `np.tri` hides the later tokens from each query.
    queries, keys, _ = np.stack([layer.projected for layer in Decoder(gpt).feed(tokens)], axis=1)
    products = queries @ keys.swapaxes(2, 3) * gpt.shape.head_width**-0.5
    scores = np.where(np.tri(len(tokens)), products, -np.inf)
    weights = np.exp(scores - scores.max(axis=3, keepdims=True))
    return np.asarray(weights / weights.sum(axis=3, keepdims=True))


def roles_of(gpt: Gpt2, vocabulary: Vocabulary, names: Sequence[str]) -> tuple[Role, ...]:
    """What each neuron is for. `names` has the stream's coordinates first, each as "part.place".

    A coordinate has the role of its part. A unit's role follows from the parts that it reads and writes: one
    that reads a state of the machine is a "rule" if its word is a step, and else "stopping". One that writes
    a cell's number is an "address".
    """
    notation, words, roles = vocabulary.notation, vocabulary.words, []
    for name in (stream := names[: gpt.shape.width]):
        # In `read2.3`, the part is `read`, the column 2 counts from 1, and 3 is the place of a symbol.
        part, column, place = (re.findall(r"^([a-z_]+)(\d*).*\.(\d+)$", name) or [("", "", "")])[0]
        # A role names a stack, and tape t has the stacks 2t and 2t + 1. A tape is known by the second. A
        # PDA's columns hold the stacks with each pair swapped, which `partner` undoes.
        stack = (partner(int(column) - 1) if notation.stacks else 2 * int(column) - 1) if column else None
        symbol = dict(enumerate(notation.readable)).get(int(place)) if part in ("read", "write") else None
        roles.append(Role(_KINDS.get(part, "control"), stack, symbol=symbol))
    # Each is a mask of the stream's coordinates that belong to one part.
    in_state, in_next, in_word = (np.char.startswith(stream, part) for part in ("state.", "next.", "word."))
    embeddings, is_address = gpt.parameters["wte.weight"][: len(words)], [r.kind == "address" for r in roles]
    for layer in range(LAYERS):
        # `module` gives a (weight, bias). `c_fc` feeds the MLP's units, and `c_proj` writes to the stream.
        inputs, outputs = (gpt.module(f"h.{layer}.mlp.{name}")[0] for name in ("c_fc", "c_proj"))
        # These are one unit's weights from the stream, and its weights back into it.
        for reads, writes in zip(inputs.T, outputs, strict=True):
            role = Role("address" if writes[is_address].any() else "control")
            if reads[in_state].any() and in_state.sum() == in_next.sum():
                # The parts `state` and `next` code states alike. So the unit's state is the `next` of the
                # word whose code best matches the unit's input weights. Words before <run> have no `next`.
                # Likewise, the unit's word is the one whose code best matches its output weights.
                unit_state = words[RUN + (embeddings[RUN:, in_next] @ reads[in_state]).argmax()].next
                is_step = words[(embeddings[:, in_word] @ writes[in_word]).argmax()].role == "step"
                if unit_state and unit_state.task == "machine":
                    role = Role("rule" if is_step else "stopping", state=unit_state.name)
            roles.append(role if writes.any() else Role("unused"))
    return tuple(roles)


def attends(vocabulary: Vocabulary, tokens: Sequence[int]) -> NDArray[np.int64]:
    """The position that each head must attend to, as [tokens, layers, heads], or -1 where any will do.

    This follows from the transcript alone, and not from the weights.
    """
    columns, run = vocabulary.notation.columns, tokens.index(RUN)
    wanted = np.full((len(tokens), LAYERS, columns), -1)
    # In layer 0, head h attends h + 1 tokens back, or to ⟨begin⟩ if there are not so many.
    wanted[:, 0] = np.maximum(np.arange(len(tokens))[:, None] - np.arange(1, columns + 1), 0)
    # This maps (column, cell token) to the position of the latest word that wrote there. For a fresh cell the
    # head attends to ⟨begin⟩, at 0.
    writers: dict[tuple[int, int], int] = {}
    for at in range(len(tokens)):
        # `vocabulary.writes` has a key (column, cell token) for each cell that this token writes.
        writers |= dict.fromkeys(vocabulary.writes(tokens, at), at)
        if tokens[at] >= len(vocabulary.words) and (at - run) % (columns + 1) == columns:
            # This is a round's last cell. From here each head of layer 1 seeks the latest writer of its cell.
            wanted[at, 1] = [writers.get(place, 0) for place in enumerate(tokens[at + 1 - columns : at + 1])]
    return wanted


def probe(gpt: Gpt2, vocabulary: Vocabulary) -> Probe:
    """Return a function that asks the weights what they do in a state, for each *reading*.

    A reading is a symbol under each of the machine's heads. Each head of layer 1 adds what it reads to the
    stream by itself. So a short transcript for each state, and two for each symbol of each column, give the
    stream for every reading.
    """
    notation, numbers, columns = vocabulary.notation, vocabulary.numbers, vocabulary.notation.columns
    # `order` has the column of each tape or stack. For each state, `word_into` has a word that leads to it.
    order, word_into = notation.order, {word.next: word for word in vocabulary.words}
    # `stream_after` feeds 2k + 3 tokens. The next word and a last position for <limit> must fit too.
    if 2 * columns + 5 > notation.context:
        raise UndecodableError("the context is too short for two steps")

    def stream_after(word: Word, cell: int) -> Floats:
        """The last MLP's input when all heads are on the first cell, and `word` was put in `cell`."""
        there, here = ([vocabulary.of_cell(each)] * columns for each in (cell, FIRST_CELL))
        return Decoder(gpt).feed([BEGIN, RUN, *there, numbers[word], *here])[-1].before_mlp[-1:]

    def reading(column: int, symbol: str) -> Floats:
        """What the stream gains if this column's head finds this symbol, and not a fresh cell."""
        # This word writes the symbol in that column: column 0 by an input's token, and any other by a `put`,
        # which also names the next state. Put in the next cell, the word leaves the first one fresh.
        word = notation.put(column, symbol, vocabulary.words[RUN].next) if column else notation.symbol(symbol)
        return stream_after(word, FIRST_CELL) - stream_after(word, FIRST_CELL + 1)

    def response(token: int) -> Response:
        """Decode the token that follows a round's cells: a step, a verdict, or else an error as a value.

        A step is ([(move, write, push) for each tape or stack], the next state).
        """
        if token == OVERFLOW:
            return UndecodableError("the logits overflow")
        # A word is (role, writes, moves, next), with entries by column, and `order` has each tape's or
        # stack's column. Its `next` has the task "push" if a PDA needs a second round for the `pushes`.
        match vocabulary.meaning(token):
            case Word("step", writes, moves, Control("machine" | "push", state, pushes)):
                return [(moves[at], writes[at], pushes[at] if pushes else None) for at in order], state
            case Word("accept" | "reject" | "halt" as verdict):
                return verdict
        return UndecodableError(f"the model writes {quoted(vocabulary.texts[token])} in place of a step")

    # The layout is [tapes or stacks, symbols, width].
    deltas = np.array([np.vstack([reading(column, each) for each in notation.alphabet]) for column in order])

    def respond(state: str) -> Iterator[tuple[Sequence[str], Response]]:
        """Each reading, with what the model does on it in this state.

        If no word leads to the state, ⟨end⟩ stands in, after which no step can follow.
        """
        # This is the stream in that state with every head on a fresh cell. A reading adds its `deltas`.
        fresh = stream_after(word_into.get(Control("machine", state), vocabulary.words[END]), FIRST_CELL + 1)
        readings = product(range(len(notation.alphabet)), repeat=columns)
        while batch := list(islice(readings, _ROWS_AT_ONCE)):
            # `x` is the stream after the last MLP, and `choices` has each row's token of greatest logit.
            with np.errstate(all="ignore"):
                _, x = gpt.mlp(LAYERS - 1, fresh + deltas[range(columns), batch].sum(axis=1))
            for symbols, token in zip(batch, gpt.choices(x), strict=True):
                yield [notation.alphabet[each] for each in symbols], response(token)

    return respond


class HookEdge(NamedTuple):
    """The input of `target` needs what `source` adds to the stream. A head is None outside attention."""

    source: str
    source_head: int | None
    target: str
    target_head: int | None


def circuit_of(heads: int, soft: bool) -> list[HookEdge]:
    """Which parts of the model read what which others have written, in the order of the readers.

    The parts have the names of TransformerLens's hooks. The edges follow from the layout that `building`
    gives every machine, so they depend only on the number of heads and on whether the model is soft.
    `needs` maps each hook that reads the stream to the parts whose output it depends on.
    """
    token, position = ("hook_embed", None), ("hook_pos_embed", None)
    mlp_0, mlp_1 = ((f"blocks.{layer}.hook_mlp_out", None) for layer in (0, 1))
    # These are the heads of layer 0, which look back, and those of layer 1, which read the tapes.
    back, reading = ([(f"blocks.{layer}.attn.hook_result", h) for h in range(heads)] for layer in (0, 1))
    # `cells[d]` is the part that supplies the cell of the token d places back.
    cells: list[_Node] = [token, *back]
    needs: dict[_Node, list[_Node]] = {}
    for head in range(heads):
        needs["blocks.0.hook_q_input", head] = needs["blocks.0.hook_k_input", head] = [position]
        # A value reads only the token, but without the position LayerNorm would give it another scale.
        needs["blocks.0.hook_v_input", head] = [token, position]
    needs["blocks.0.hook_mlp_in", None] = [token, position, *(back if soft else back[-1:])]
    for head in range(heads):
        # The query is a round's last cell token, so this head's cell is k - 1 - head places back. In a soft
        # model, MLP 0 passes that cell on.
        needs["blocks.1.hook_q_input", head] = [mlp_0 if soft else cells[-2 - head]]
        # The key is the word after a round's cells, so its cell is one place further back. Only the first
        # column holds the input, whose cells come from MLP 0.
        needs["blocks.1.hook_k_input", head] = [token, position, cells[-1 - head], *[mlp_0] * (head == 0)]
        # Here the scale matters only if it is far off, as it is without the anchors.
        needs["blocks.1.hook_v_input", head] = [token] if soft else [token, position]
    needs["blocks.1.hook_mlp_in", None] = [token, position, *back, *reading]
    needs["blocks.1.hook_resid_post", None] = [mlp_1]
    return [HookEdge(*source, *target) for target, sources in needs.items() for source in sources]
