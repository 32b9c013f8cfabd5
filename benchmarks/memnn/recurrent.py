"""The RNN and the LSTM. Each reads a story word by word, and names the answer after each question."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tmnn.memnn.stories import Story
from tmnn.memnn.text import Dictionary

_UNITS = 64
_BATCH = 10
_EPOCHS = 100
_NO_ANSWER = 0


def _rnn(summed, cell):
    return jnp.tanh(summed), cell


def _lstm(summed, cell):
    enter, forget, leave, new = jnp.split(summed, 4, axis=-1)
    cell = jax.nn.sigmoid(forget + 1) * cell + jax.nn.sigmoid(enter) * jnp.tanh(new)
    return jax.nn.sigmoid(leave) * jnp.tanh(cell), cell


CELLS = {"RNN": (_rnn, _UNITS), "LSTM": (_lstm, 4 * _UNITS)}


def accuracy(name: str, training: list[Story], validation: list[Story], test: list[Story]) -> float:
    """On the test stories, at the epoch that does best on the validation stories."""
    (step, width), dictionary, random = CELLS[name], Dictionary(), np.random.default_rng(0)
    (words, answers), checks, tests = (_sequences(each, dictionary) for each in (training, validation, test))
    shapes = {"in": (dictionary.size, width), "loop": (_UNITS, width), "out": (_UNITS, dictionary.size)}
    weights = {key: jnp.asarray(random.normal(0, 0.1, shape)) for key, shape in shapes.items()}
    optimiser = optax.chain(
        optax.clip_by_global_norm(1),
        optax.adam(optax.cosine_decay_schedule(0.01, _EPOCHS * len(words) // _BATCH)),
    )

    def logits(weights, words):
        def tick(state, entering):
            state = step(entering + state[0] @ weights["loop"], state[1])
            return state, state[0]

        start = jnp.zeros((len(words), _UNITS))
        _, hidden = jax.lax.scan(
            tick, (start, start), jax.nn.one_hot(words.T, dictionary.size) @ weights["in"]
        )
        return hidden.swapaxes(0, 1) @ weights["out"]

    def loss(weights, words, answers):
        losses = optax.softmax_cross_entropy_with_integer_labels(logits(weights, words), answers)
        return losses.mean(where=answers != _NO_ANSWER)

    @jax.jit
    def learn(weights, state, words, answers):
        updates, state = optimiser.update(jax.grad(loss)(weights, words, answers), state)
        return optax.apply_updates(weights, updates), state

    @jax.jit
    def share(weights, words, answers):
        return (logits(weights, words).argmax(axis=-1) == answers).mean(where=answers != _NO_ANSWER)

    state, epochs = optimiser.init(weights), []
    for _ in range(_EPOCHS):
        for some in random.permutation(len(words)).reshape(-1, _BATCH):
            weights, state = learn(weights, state, words[some], answers[some])
        epochs.append((float(share(weights, *checks)), weights))
    return float(share(max(epochs, key=lambda epoch: epoch[0])[1], *tests))


def _sequences(stories: list[Story], dictionary: Dictionary) -> np.ndarray:
    """Each story's words, and beside each question mark its answer."""

    def number(word: str) -> int:
        return dictionary.numbers.setdefault(word, dictionary.size)

    rows = []
    for story in stories:
        row, heard = [], 0
        for question in story.questions:
            told = [
                word for statement in story.statements[heard : question.heard] for word in statement.words
            ]
            row += [(number(word), _NO_ANSWER) for word in (*told, *question.words)]
            row.append((number("?"), number(question.answer)))
            heard = question.heard
        rows.append(row)
    longest = max(map(len, rows))
    return np.array([row + [(0, _NO_ANSWER)] * (longest - len(row)) for row in rows]).transpose(2, 0, 1)
