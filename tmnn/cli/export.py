"""`tmnn export`"""

from typing import Any

import click

from tmnn.api.exporting import DTYPES, FOLDERS, LAYOUTS, export, format_of, target_taking
from tmnn.api.subjects import as_model
from tmnn.cli import arguments, opening
from tmnn.cli.outputs import check_folder, check_output
from tmnn.cli.terminal import note, say_json
from tmnn.diagnostics import counted
from tmnn.floats.depth import ANY_DEPTH
from tmnn.targets.clip import ClipModel
from tmnn.targets.table import Build, Feature


@click.command("export")
@arguments.subject_argument
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    help="An .onnx, .safetensors or .gguf file, or for hf a folder.",
)
@click.option(
    "--dtype",
    type=arguments.choice(DTYPES),
    help="The numbers' type. Default: float64 if it would hold deeper stacks, and otherwise float32.",
)
@click.option(
    "--as",
    "layout",
    type=arguments.choice(LAYOUTS),
    help="Write the state dict of a stock cell of PyTorch, in which a clip net is an RNN with ReLU. "
    "Or write a transformer as a Hugging Face folder.",
)
@arguments.target_options(
    Feature.EXPORT, implied=lambda given: target_taking(format_of(given["output"], given["layout"]))
)
@arguments.reading_options
@arguments.json_option
def command(
    name: str, output: str, dtype: str | None, layout: str | None, build: Build, as_json: bool
) -> None:
    """Write a net for ONNX, PyTorch, transformers or llama.cpp.

    Floats are exact only while the stacks stay within the safe depth, which goes to stderr. A net with
    memory modules has no such limit. For .gguf and hf, the default target is transformer.
    """
    kind = format_of(output, layout)
    if kind in FOLDERS:
        check_folder(output, name)
    else:
        check_output(output, [f".{kind}"], name)
    model = as_model(opening.open_subject(name, build), build)
    if not isinstance(model, ClipModel):
        own: Any = export(model, output, dtype=dtype, layout=layout)
        if as_json:
            say_json(own.facts | {"path": output, "format": kind, "layout": layout, "dtype": own.dtype})
        else:
            note(f"wrote {output}: {own.summary}")
        return
    net = model.net
    exported = export(net, output, dtype=dtype, layout=layout)
    dtype, depth = exported.dtype, None if exported.safe_depth == ANY_DEPTH else exported.safe_depth
    if as_json:
        sizes = {"target": net.target, "neurons": len(net.names), "weights": net.weight_count}
        file = {"path": output, "format": kind, "layout": layout, "dtype": dtype}
        say_json(sizes | file | {"safe_depth": depth})
    else:
        sizes_shown = f"{net.target}, {counted(len(net.names), 'neuron')}, {dtype}"
        promise = "for tapes of any length" if depth is None else f"safe depth {counted(depth, 'symbol')}"
        note(f"wrote {output}: {sizes_shown}, {promise}")
    if depth == 0:
        note("warning: with a safe depth of 0, no run is certain to be exact")
