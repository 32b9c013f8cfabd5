"""What `to_torch` gives behaves as any other module does, and its parameters do the work."""

import copy
import io
import sys

import numpy as np
import pytest

import tmnn

torch = pytest.importorskip("torch")
torch.set_num_threads(1)

MACHINE = tmnn.load_machine("increment")
NET = tmnn.compile(MACHINE, target="bounded")
WORDS, ANSWERS = ["1011", "0", "1" * 25], ["1100", "1", "1" + "0" * 25]


@pytest.fixture
def module():
    return tmnn.to_torch(MACHINE)


def outputs(results):
    return [result.output for result in results]


def add_noise(module, size):
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        module.W += size * torch.randn(module.W.shape, generator=generator)


def test_the_parameters_are_the_weights(module):
    weights, biases = NET.dense("float32")
    assert list(module.state_dict()) == ["W", "b", "x0"]
    assert np.array_equal(module.W.detach(), weights)
    assert np.array_equal(module.b.detach(), biases)
    assert module.names == NET.names
    assert module.to_net() == NET


@pytest.mark.parametrize("name", ["W", "b", "U", "x0"])
def test_no_parameter_is_idle(name):
    net = tmnn.compile(MACHINE, io="lines")
    module = tmnn.to_torch(net, dtype=torch.float64)
    assert module.to_net() == net
    with torch.no_grad():
        getattr(module, name).fill_(0.75)
    (result,) = module.run(["1011"], patience=100)
    assert not result.exact
    assert result != tmnn.run(net, "1011")
    assert module.to_net() != net


def test_a_state_dict_carries_an_edit_to_another_module(module):
    flipped = tmnn.to_torch(tmnn.parse_machine("go 0 -> 1 R go\ngo 1 -> 0 R go\ngo _ -> _ S end"))
    ones = tmnn.to_torch(tmnn.parse_machine("go 0 -> 1 R go\ngo 1 -> 1 R go\ngo _ -> _ S end"))
    file = io.BytesIO()
    torch.save(ones.state_dict(), file)
    flipped.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert outputs(flipped.run(["01" * 20])) == ["11" * 20]
    assert tmnn.run(flipped.to_net(), "01" * 20).output == "11" * 20


def test_it_can_be_copied_pickled_and_converted(module):
    module.run(WORDS)
    file = io.BytesIO()
    torch.save(module, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    for each in (copy.deepcopy(module), loaded, module.to("cpu", torch.float64)):
        assert [(result.output, result.exact) for result in each.run(WORDS)] == [(a, True) for a in ANSWERS]
    assert module(WORDS).activations.dtype == torch.float64
    assert not module.half().run(WORDS, patience=20)[0].exact


def test_every_tensor_is_made_on_the_modules_device(module):
    """A tensor made with no device would land on `meta` here, where it has no values."""
    tokens = module.encode(WORDS)
    with torch.device("meta"), module.tick.register_forward_hook(lambda *_: None):
        output = module(tokens)
        assert module.decode(output.tokens) == outputs(output.results()) == ANSWERS
        assert output.loss(ANSWERS).isfinite()


def test_token_ids_are_padded_with_0_or_have_lengths(module):
    tokens, lengths = module.encode(WORDS), list(map(len, WORDS))
    assert tokens[0, :6].tolist() == [2, 1, 2, 2, 0, 0]
    assert module.decode(tokens) == WORDS
    assert outputs(module.run(tokens)) == outputs(module.run(tokens.numpy())) == ANSWERS
    assert outputs(module.run(tokens.masked_fill(tokens == 0, -100), lengths)) == ANSWERS


def test_the_tensors_say_what_the_results_do(module):
    output = module(WORDS, max_steps=10)
    results = output.results()
    assert module.decode(output.tokens) == outputs(results)
    assert output.lengths.tolist() == [len(result.output) for result in results]
    assert torch.equal(output.logits.argmax(2), output.tokens)
    assert output.halted.tolist() == [True, True, False]
    assert output.verdicts.tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert output.steps.tolist() == [result.steps for result in results]
    assert output.ticks.tolist() == [result.ticks for result in results]
    assert output.exact.all()


def test_a_batch_may_be_empty(module):
    assert module.run([]) == []
    assert module([]).logits.shape == (0, 0, 3)


def test_a_hook_sees_every_tick_of_the_rows_that_still_run(module):
    seen = {row: [] for row in range(len(WORDS))}

    def watch(_, arguments, x):
        _, tick, rows = arguments
        for row, activations in zip(rows.tolist(), x.tolist(), strict=True):
            assert tick == len(seen[row])
            seen[row].append(activations)

    with module.tick.register_forward_hook(watch):
        assert all(result.exact for result in module.run(WORDS))
    truth = tmnn.record(NET, WORDS)
    for row, activations in seen.items():
        assert np.array_equal(activations, truth["activations"][truth["run"] == row])


@pytest.mark.parametrize("in_place", [False, True])
def test_a_hook_can_patch_one_run_into_another(module, in_place):
    def patch(_, arguments, x):
        if arguments[1] != 4:
            return None
        patched = x if in_place else x.clone()
        patched[1] = x[0]
        return None if in_place else patched

    with module.tick.register_forward_hook(patch):
        source, patched = module.run(["1011", "1000"])
    assert (source.output, source.exact) == ("1100", True)
    assert (patched.output, patched.doubt) == ("1100", "a hook changed the activations at tick 4")


def test_a_hook_must_keep_the_shape(module):
    module.tick.register_forward_hook(lambda _, __, x: x[:1])
    with pytest.raises(tmnn.TmnnError, match=r"at tick 0, a hook should give a tensor of the shape \[3, "):
        module.run(WORDS)


def test_slight_noise_is_read_to_the_nearest_symbol():
    module = tmnn.to_torch(MACHINE, target="realtime", dtype=torch.float64)
    add_noise(module, 1e-12)
    results = module.run(["10", "11"])
    assert outputs(results) == ["11", "100"]
    assert all("parameters differ" in result.doubt and not result.exact for result in results)


@pytest.mark.parametrize("size", [1e-7, 1e-3, 1, float("nan")])
@pytest.mark.parametrize("kind", [{"target": "bounded"}, {"target": "classic"}, {"io": "lines"}], ids=str)
def test_any_noise_still_gives_results(kind, size):
    module = tmnn.to_torch(tmnn.compile(MACHINE, **kind))
    add_noise(module, size)
    results = module.run(WORDS, patience=100)
    assert all(not result.exact and set(result.output) <= set("_01") for result in results)
    assert not module(WORDS, patience=100).exact.any()


def test_gradients_pass_through_the_memory(module):
    """The word's start reaches the output only by way of the module, in a chunk that the hook marks."""
    nudge, evict = torch.zeros((), requires_grad=True), module.index("left.evict")
    chunk = torch.tensor([name in ("left.evict", "left.waiting") for name in module.names])
    with module.tick.register_forward_hook(lambda _, __, x: x + nudge * chunk * (x[0, evict] > 0)):
        output = module(["1" + "0" * 40])
    (slope,) = torch.autograd.grad(output.logits[0, 0, 1], nudge)
    assert slope != 0


def test_a_gradient_agrees_with_a_finite_difference():
    module = tmnn.to_torch(MACHINE, target="realtime", dtype=torch.float64)
    stack, step = module.index("right.push"), 2.0**-30
    module(["10"]).loss(["10"]).backward()
    losses = []
    for change in (step, -2 * step):
        with torch.no_grad():
            module.b[stack] += change
            losses.append(module(["10"]).loss(["10"]).item())
    assert module.b.grad[stack] != 0
    assert module.b.grad[stack].item() == pytest.approx((losses[0] - losses[1]) / (2 * step), rel=1e-3)


def test_a_step_of_training_changes_the_net(module):
    optimizer = torch.optim.Adam(module.parameters(), lr=1e-4)
    module(WORDS).loss(WORDS).backward()
    assert module.W.grad.isfinite().all()
    optimizer.step()
    assert not any(result.exact for result in module.run(WORDS, patience=100))
    assert np.array_equal(module.to_net().dense("float32")[0], module.W.detach())
    assert module.to_net() != NET


def test_a_trained_module_snaps_back_to_its_machine(module):
    optimizer = torch.optim.Adam(module.parameters(), lr=1e-3)
    module(WORDS).loss(WORDS).backward()
    optimizer.step()
    assert tmnn.check(MACHINE, module).result == "differs"
    report = tmnn.check(MACHINE, module, snap="1/64", max_length=1, random=0)
    assert (report.result, report.exact_in_float32) == ("proved", True)
    assert tmnn.decompile(module, snap="1/64") == tmnn.decompile(NET)
    assert tmnn.run(torch.compile(module, backend="eager"), WORDS[2], snap="1/64").output == ANSWERS[2]


@pytest.mark.parametrize("use", [tmnn.export, tmnn.inspect, tmnn.to_torch, lambda m: tmnn.save_net(m, "-")])
def test_what_takes_no_module_says_how_to_get_its_net(module, use):
    with pytest.raises(TypeError, match=r"not a PyTorch module; its `to_net\(\)` gives a net"):
        use(module)


def test_every_result_has_a_doubt_unless_it_is_exact(module):
    assert [result.doubt for result in module.run(WORDS)] == [None] * len(WORDS)
    rounded = tmnn.run(MACHINE, WORDS[2], dtype="float32")
    assert (rounded.verdict, rounded.exact, rounded.doubt) == ("precision", False, rounded.error)


def test_torch_compile_compiles_the_tick_and_changes_nothing(module):
    graphs = []

    def backend(graph, _):
        graphs.append(graph.code)
        return graph

    fast = torch.compile(module, backend=backend)
    for count in (3, 2):
        assert fast(WORDS[:count]).results() == module.run(WORDS[:count])
    assert any("hardtanh" in code for code in graphs)
    (wanted,), (found,) = (torch.autograd.grad(each(WORDS).loss(WORDS), module.W) for each in (module, fast))
    assert torch.equal(wanted, found)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda module: module.run(["10", "12"]), "the input in row 1"),
        (lambda module: module.run(torch.tensor([[1, 7]])), r"no symbol has the id 7, which is at \[0, 1\]"),
        (lambda module: module.run(torch.tensor([1, 2])), "add an axis"),
        (lambda module: module.run(torch.tensor([[1, 2]]), [3]), "1 length, from 0 to 2"),
        (lambda module: module.run(["1"], [1]), "only with token ids"),
        (lambda module: module.run(["1"], max_steps=-1), "cannot be negative"),
        (lambda module: module.run(["1"], tapes={2: ["1"]}), "there is no tape 2"),
        (lambda module: module.run(["1"], tapes={1: ["1"]}), "given twice"),
        (lambda module: module(["1"]).loss(["1", "0"]), "expected 1 answer"),
        (lambda module: module.to("meta").run(["1"]), "no values"),
        (lambda _: tmnn.to_torch(MACHINE, dtype=torch.int8), "cannot compute in"),
        (lambda _: tmnn.to_torch(MACHINE, target="ntm"), "has no PyTorch module"),
        (lambda _: tmnn.to_torch(MACHINE, cells=8), "has no option `cells`"),
        (lambda _: tmnn.to_torch(MACHINE, cell="gru"), "has no choice of cell"),
        (lambda _: tmnn.to_torch(MACHINE, cell="rnn"), "has no choice of cell"),
        (lambda _: tmnn.to_torch(MACHINE, target="robust", cells=4, cell="elman"), "use rnn, gru or lstm"),
        (lambda _: tmnn.to_torch(NET, target="realtime"), "already compiled"),
    ],
)
def test_bad_input_is_refused(module, use, message):
    with pytest.raises(tmnn.TmnnError, match=message):
        use(module)


@pytest.mark.parametrize("inputs", ["1011", 7, [1, 2], torch.ones(1, 2)], ids=repr)
def test_inputs_of_the_wrong_kind_are_a_type_error(module, inputs):
    with pytest.raises(TypeError):
        module.run(inputs)


def test_without_pytorch_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "tmnn.clip.pytorch.module", raising=False)
    with pytest.raises(tmnn.TmnnError, match="belongs to the extra `torch`"):
        tmnn.to_torch(MACHINE)
