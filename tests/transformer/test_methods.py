"""What a researcher's methods find in a transformer: its circuit by ablation, and a soft one's gradients."""

from itertools import product

import numpy as np
import pytest

import tmnn
from tmnn.model.tapes import load_stacks

torch = pytest.importorskip("torch")

# Both of its tapes are written twice in one cell and then read, so every edge has work to do.
TWO_TAPES = """
a 0|1,_ -> *,1 S,S a
a 0|1,1 -> *,1 R,R a
a _,* -> *,* L,L b
b 0,1 -> 1,0 L,L b
b 1,1 -> 0,x L,L b
b _,_ -> *,* L,L turn
turn _,_ -> *,* R,R back
back _,_ -> *,* R,R c
c 0,x -> 0,* R,R c
c 1,0 -> 1,* R,R c
"""
# Cell tokens of the first five steps of `increment` on 1011. Each pair has two different symbols.
PATCHES = [(6, 8), (10, 8), (8, 12), (12, 14)]


@pytest.fixture
def lens(tmp_path):
    """Loads a net in TransformerLens, with a hook on the input of every head and MLP."""
    bridge = pytest.importorskip("transformer_lens").TransformerBridge

    def load(net):
        tmnn.export(net, tmp_path / "hf", layout="hf")
        model = bridge.boot_transformers(str(tmp_path / "hf"), device="cpu")
        model.set_use_split_qkv_input(True)
        model.set_use_attn_result(True)
        model.set_use_hook_mlp_in(True)
        return model

    return load


def compiled(machine="increment", **options):
    machine = tmnn.parse_machine(machine) if "->" in machine else tmnn.load_machine(machine)
    return tmnn.compile(machine, target="transformer", **options)


def transcript(net, word):
    run = net.start(load_stacks({1: word}, 0, net.tapes, net.alphabet))
    run.finish(10**6)
    return torch.tensor([run.tokens])


def all_edges(heads):
    sources, edges = [("hook_embed", None), ("hook_pos_embed", None)], []
    for block in ("blocks.0", "blocks.1"):
        edges += [(*s, f"{block}.hook_{p}_input", h) for s, p, h in product(sources, "qkv", range(heads))]
        sources += [(f"{block}.attn.hook_result", head) for head in range(heads)]
        edges += [(*source, f"{block}.hook_mlp_in", None) for source in sources]
        sources.append((f"{block}.hook_mlp_out", None))
    return edges + [(*source, "blocks.1.hook_resid_post", None) for source in sources]


def is_right_without(model, edges, tokens):
    """Whether each token after <run> is still predicted, with each edge's source taken from its target."""
    outputs = {}

    def of_head(x, head):
        return x if head is None else x[:, :, head]

    def hook_on(name):
        def ablate(x, hook):
            outputs[name] = x = x.clone()
            for source, source_head, target, head in edges:
                if target == name:
                    of_head(x, head).sub_(of_head(outputs[source], source_head))
            return x

        return name, ablate

    with torch.no_grad():
        hooks = [hook_on(name) for name in {name for edge in edges for name in edge[::2]}]
        predicted = model.run_with_hooks(tokens[:, :-1], fwd_hooks=hooks).argmax(-1)
    run = tokens[0].tolist().index(model.tokenizer.convert_tokens_to_ids("<run>"))
    return torch.equal(predicted[0, run:], tokens[0, run + 1 :])


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    "machine", ["increment", pytest.param(TWO_TAPES, id="two tapes", marks=pytest.mark.slow)]
)
def test_the_circuit_is_enough_and_each_of_its_edges_is_needed(lens, machine, soft):
    net = compiled(machine, context=96, soft=soft)
    model, edges = lens(net), all_edges(net.tapes)
    # The last one fills the context, so it needs <limit>.
    transcripts = [transcript(net, word) for word in ["10", "0", "1" * 16]]
    outside = [edge for edge in edges if edge not in net.circuit]
    assert len(outside) == len(edges) - len(net.circuit) > 10
    assert all(is_right_without(model, outside, tokens) for tokens in transcripts)
    # An edge that only sets a scale may be spared while edges outside the circuit still add to that scale.
    for edge in net.circuit:
        assert not all(is_right_without(model, [edge, *m], t) for m, t in product([[], outside], transcripts))


def share_recovered(model, tokens, place, other, steps):
    """Integrated gradients' estimate of giving one token another's query in layer 1, over the real effect."""
    name, answer = "blocks.1.attn.hook_q", tokens[0, place + 1]
    with torch.no_grad():
        queries = model.run_with_cache(tokens, names_filter=name)[1][name][0]
    # The first and last rows are the ends of the path, and the others the middles of its steps.
    along = torch.cat([torch.zeros(1), (torch.arange(steps) + 0.5) / steps, torch.ones(1)]).requires_grad_()

    def patch(q, hook):
        moved = queries[place] + along[:, None, None] * (queries[other] - queries[place])
        return torch.cat([q[:, :-1], moved[:, None]], 1)

    batch = tokens[:, : place + 1].expand(len(along), -1)
    logits = model.run_with_hooks(batch, fwd_hooks=[(name, patch)])[:, -1]
    lead = logits[:, answer] - logits[:, logits[-1].argmax()]
    (slopes,) = torch.autograd.grad(lead.sum(), along)
    return (slopes[1:-1].mean() / (lead[-1] - lead[0])).item()


@pytest.mark.parametrize(("soft", "least", "most"), [(True, 0.5, 1.5), (False, -0.01, 0.01)])
def test_integrated_gradients_on_the_query_see_a_patch_only_if_the_net_is_soft(lens, soft, least, most):
    net = compiled(context=256, soft=soft)
    model, tokens = lens(net), transcript(net, "1011")
    for place, other in PATCHES:
        assert least < share_recovered(model, tokens, place, other, steps=128) < most


def test_the_positions_of_a_soft_net_point_in_different_directions(lens):
    net = compiled(context=256, soft=True)
    with torch.no_grad():
        _, cache = lens(net).run_with_cache(transcript(net, "1011"))
    for hook in [("resid_pre", 0), ("resid_pre", 1), ("resid_post", 1)]:
        directions = torch.nn.functional.normalize(cache[hook][0], dim=-1)
        assert np.median((directions @ directions.T).numpy()) < 0.9


@pytest.mark.parametrize("soft", [False, True])
def test_eager_attention_in_float16_is_right(tmp_path, soft):
    transformers = pytest.importorskip("transformers")
    net = compiled("bb5", context=256, soft=soft)
    tmnn.export(net, tmp_path / "hf", layout="hf")
    options = {"dtype": torch.float16, "attn_implementation": "eager"}
    model, tokens = (
        transformers.GPT2LMHeadModel.from_pretrained(tmp_path / "hf", **options),
        transcript(net, ""),
    )
    with torch.no_grad():
        logits = model(tokens[:, :-1]).logits[0]
    assert logits.isfinite().all()
    assert torch.equal(logits[1:].argmax(-1), tokens[0, 2:])


def test_a_recording_has_what_transformer_lens_sees(lens):
    net = compiled("brackets", context=128, soft=True)
    data = tmnn.record(net, ["([])"])
    with torch.no_grad():
        _, cache = lens(net).run_with_cache(torch.tensor(data["tokens"])[None])
    seen = torch.cat([cache["resid_mid", 1], cache["post", 0], cache["post", 1]], -1)[0]
    assert np.allclose(data["activations"], seen, atol=0.01)
    attended = torch.stack([cache["pattern", layer][0].argmax(-1).T for layer in (0, 1)], 1).numpy()
    assert (attended == data["attends"])[data["attends"] >= 0].all()
