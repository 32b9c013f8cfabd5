"""No kind of hook, on any module, leaves a result that is wrong and says `exact`."""

import pytest

import tmnn

torch = pytest.importorskip("torch")
every_module = torch.nn.modules.module

MACHINE = tmnn.load_machine("increment")
CLIP, ROBUST = tmnn.compile(MACHINE, target="bounded"), tmnn.compile(MACHINE, target="robust", cells=8)


def on_only(module, hook):
    return lambda called, *arguments: hook(called, *arguments) if called is module else None


def register(module, where, kind, hook):
    if where == "own":
        return getattr(module, f"register_{kind}")(hook)
    return getattr(every_module, f"register_module_{kind}")(on_only(module, hook))


each_place = pytest.mark.parametrize("where", ["own", "global"])
each_kind = pytest.mark.parametrize("kind", ["forward_hook", "forward_pre_hook"])


def spoil(_, arguments, output=None):
    """Zero the first tensor that a module takes or gives."""
    values = arguments if output is None else output
    return values * 0 if torch.is_tensor(values) else (values[0] * 0, *values[1:])


@each_place
@each_kind
@pytest.mark.parametrize(("net", "part"), [(CLIP, "tick"), (ROBUST, "rnn")], ids=["clip", "robust"])
def test_a_hook_inside_a_module_is_noticed(net, part, where, kind):
    module = tmnn.to_torch(net)
    with register(getattr(module, part), where, kind, spoil):
        (result,) = module.run(["1011"], max_steps=20)
        with pytest.raises(tmnn.TmnnError, match="this module has a hook"):
            tmnn.check(MACHINE, module)
    assert (result.output == "1100", result.exact, "hook" in result.doubt) == (False, False, True)
    assert module.run(["1011"])[0].exact


@each_place
@each_kind
def test_a_hook_around_a_clip_module_is_noticed(where, kind):
    module = tmnn.to_torch(CLIP)
    other = module(["0"])
    with register(module, where, kind, lambda _, __, *output: other if output else (["0"],)):
        (result,), output = module.run(["1011"]), module(["1011"])
    assert (result.output, result.exact) == ("1", False)
    assert output is other or not output.exact.any()


@each_place
@each_kind
@pytest.mark.parametrize("part", ["", "rnn"])
def test_a_robust_module_notices_a_hook_that_has_been_removed(part, where, kind):
    module = tmnn.to_torch(ROBUST)
    inputs = module.encode(["1011"], 50)
    with register(module.get_submodule(part), where, kind, spoil):
        hidden = module(inputs)
    assert "not the hidden states" in module.results(inputs, hidden)[0].doubt
    assert module.results(inputs, module(inputs))[0].exact


def test_a_cell_with_another_forward_is_noticed():
    module = tmnn.to_torch(ROBUST)
    module.rnn.forward = lambda inputs, state=None: torch.nn.RNN.forward(module.rnn, inputs * 0, state)
    assert module.run(["1011"], max_steps=20)[0].doubt == "the cell has been changed"


@pytest.mark.parametrize("net", [CLIP, ROBUST], ids=["clip", "robust"])
def test_a_module_in_half_precision_is_not_proved_in_place_of_its_weights(net):
    module = tmnn.to_torch(net).bfloat16()
    with pytest.raises(tmnn.TmnnError, match=r"computes in torch\.bfloat16"):
        tmnn.check(MACHINE, module)
    assert tmnn.run(module.to_net(), "1011").output == "1100"
