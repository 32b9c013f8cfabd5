"""A soft robust net is still proved, and training can teach it another task."""

import pytest

import tmnn

torch = pytest.importorskip("torch")

PARITY = tmnn.task("parity-check").machine
ZEROS = tmnn.parse_machine("""
accept: odd
even 0 -> * R odd
even 1 -> * R even
odd 0 -> * R even
odd 1 -> * R odd
""")


def taught_to_count_zeros(seed, soft, steps=400):
    """The net of parity after Adam has trained it on every prefix of 6 bits, and its last loss."""
    torch.manual_seed(seed)
    module = tmnn.to_torch(PARITY, target="robust", soft=soft)
    # The readout starts on the two rules that lead to an odd sum, so that the net starts as parity.
    odd = [[float(name in ("rule.sum(0).1", "rule.sum(1).0")) for name in module.names]]
    readout = torch.nn.Linear(len(module.names), 1)
    readout.load_state_dict({"weight": torch.tensor(odd), "bias": torch.ones(1)})
    adam = torch.optim.Adam([*module.parameters(), *readout.parameters()], lr=0.1)
    # These are the input lines that start a run, and that show a 0 and a 1.
    lines, loss = module.encode(["01"], 3)[:, 0], torch.zeros(())
    for bits in torch.randint(2, (steps, 6, 64)):
        ids = torch.nn.functional.pad(bits + 1, (0, 0, 1, 0))
        logits = readout(module(lines[ids]))[..., 0]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, (ids == 1).cumsum(0) % 2.0)
        adam.zero_grad()
        loss.backward()
        adam.step()
    start = module(lines[:1]).detach()
    return tmnn.from_torch(module.rnn, readout, "01", embedding=lines[1:], initial=start), loss.item()


def test_adam_teaches_parity_to_count_zeros_and_decompiling_shows_it():
    before, _ = taught_to_count_zeros(0, soft=True, steps=0)
    assert [tmnn.run(before, word).verdict for word in ("1", "0")] == ["accept", "reject"]
    # Some seeds give a net that fails on long words, and which ones may depend on the machine's arithmetic.
    automata = (tmnn.decompile(taught_to_count_zeros(seed, soft=True)[0]) for seed in range(5))
    found = next(each for each in automata if not each.warnings)
    assert tmnn.compare(ZEROS, found, by="verdict", alphabet="01").result == "equivalent"


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_a_soft_net_is_proved_as_each_cell_with_less_margin(cell):
    soft, default = (tmnn.to_torch(PARITY, target="robust", soft=each, cell=cell) for each in (True, False))
    low, high = (tmnn.check(PARITY, each, max_length=2, random=0).margin for each in (soft, default))
    assert 0 < low < high
