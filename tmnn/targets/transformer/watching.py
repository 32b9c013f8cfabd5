"""The attention of every head over the first tokens of a run, as the weights give it."""

import numpy as np

from tmnn.diagnostics import TmnnError, counted, shorten
from tmnn.levels.tapes import Stacks, halves
from tmnn.targets.transformer.gpt2 import LAYERS, Decoder
from tmnn.targets.transformer.model import Transformer
from tmnn.targets.transformer.vocabulary import RUN
from tmnn.views.attention import Attention, HeadPattern
from tmnn.views.results import result_line

_MOST_TOKENS = 200


def attention_of(model: Transformer, stacks: Stacks, max_steps: int) -> Attention:
    heads, notation = model.gpt.shape.heads, model.vocabulary.notation
    run = model.start(stacks)
    if not 0 < len(run.tokens) < _MOST_TOKENS:
        most = min(_MOST_TOKENS, notation.context)
        raise TmnnError(f"this input leaves no room for a step in {most:,} tokens", "give a shorter one")
    result = run.finish(min(max_steps, _MOST_TOKENS // (heads + 1)))
    tokens = run.tokens[:_MOST_TOKENS]
    decoder, weights = Decoder(model.gpt), np.zeros((LAYERS, heads, len(tokens), len(tokens)), np.float32)
    for position, token in enumerate(tokens):
        decoder.feed(token)
        weights[:, :, position, : position + 1] = np.nan_to_num(decoder.attention)

    since_run = np.arange(len(tokens)) - tokens.index(RUN)
    last_cells, every = (since_run > 0) & (since_run % (heads + 1) == heads), np.ones(len(tokens), bool)
    column = "stack" if notation.stacks else "tape"
    layers = [
        [
            HeadPattern(f"Layer 0, head {h}: {counted(h + 1, 'token')} back", weights[0, h], every)
            for h in range(heads)
        ],
        [
            HeadPattern(
                f"Layer 1, head {h}: the last to write that cell of its {column}", weights[1, h], last_cells
            )
            for h in range(heads)
        ],
    ]
    given = shorten(", ".join(filter(None, (left[::-1] + right for left, right in halves(stacks)))), 24)
    cut_short = len(tokens) < len(run.tokens) or (result.verdict == "limit" and not result.error)
    ending = f"The first {counted(len(tokens), 'token')} of the run." if cut_short else result_line(result)
    texts = [model.vocabulary.texts[token] for token in tokens]
    return Attention(f"attention on {given or 'a blank tape'}", [ending], texts, layers)
