"""`tmnn export`, which checks the output's name and leaves the work to `api/exporting.py`.

The *safe depth* is how many symbols a stack may hold while floats are certain to be exact. A net with *memory
modules* keeps its stacks outside its neurons.
"""

import click

from tmnn.api.exporting import DTYPES, FOLDERS, LAYOUTS, export, format_of
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import note, say_json


@click.command("export")
@arguments.subject_argument
@arguments.output_option(required=True, help="An .onnx, .safetensors or .gguf file, or for hf a folder.")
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
@arguments.machine_options()
@arguments.json_option
def command(
    name: str, output: str, dtype: str | None, layout: str | None, build: Build, as_json: bool
) -> None:
    """Write a net for ONNX, PyTorch, transformers or llama.cpp.

    Floats are exact only while the stacks stay within the safe depth, which goes to stderr. A net with
    memory modules has no such limit. For .gguf and hf, the default target is transformer.
    """
    # `kind` is the output's ending, or a layout that is a folder. The checks refuse an output that cannot be
    # written, or that would overwrite the input `name`.
    kind = format_of(output, layout)
    if kind in FOLDERS:
        arguments.check_folder(output, name)
    else:
        arguments.check_output(output, [f".{kind}"], name)
    exported = export(opening.open_subject(name, build), output, dtype=dtype, layout=layout, **build.keywords)
    if as_json:
        say_json(exported.facts | {"path": output, "format": kind, "layout": layout, "dtype": exported.dtype})
    else:
        note(f"wrote {output}: {exported.summary}")
    if exported.facts.get("safe_depth") == 0:
        note("warning: with a safe depth of 0, no run is certain to be exact")
