"""`tmnn check`, which tests a net against a machine and then proves that they agree.

`api/checking.py` does that and gives a report. Here the report becomes a `Row`: a file's name, its result,
its exit code, the seconds taken, a headline, lines of details and the fields of its JSON. A `Batch` holds the
options for many files and prints their rows (see `batch.py`), and a `Build` says how to compile a machine.
"""

import shlex
import time
from typing import Any, NamedTuple

import click

from tmnn.api.checking import TIMEOUT, check
from tmnn.api.targets import AnyMachine, Build
from tmnn.cli import arguments
from tmnn.cli.batch import Batch, batch_options, machine_files
from tmnn.cli.opening import open_source, print_warnings, read_machine, read_net
from tmnn.cli.terminal import Exit, note, say_json, say_lines
from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.model.model import Model
from tmnn.show.batch import Row, table_heading, table_line, totals
from tmnn.show.report import headline, report_json, report_lines

_EXITS = {"proved": Exit.OK, "agreed": Exit.OK, "undecided": Exit.NO_ANSWER}

_NOT_A_MARK = (
    "This checks the net against the machine. It does not say whether the machine solves its task: "
    "`tmnn compare` checks that against a reference."
)
_ONE_OR_ALL = "give a MACHINE and then at most one NET, or add --all for several machines"


class _Checker(NamedTuple):
    """How to check each machine. It is pickled for the workers.

    `options` are keywords of `tmnn.check`. `flags` are the words that a command line needs, to read and
    compile the files in the same way again.
    """

    options: dict[str, Any]
    build: Build
    require_proof: bool
    flags: list[str]

    def row(self, name: str, machine: AnyMachine, net: Model | None = None, *file: str) -> Row:
        """Check a machine against a net, or against its own compiled net, and give the result as a row.

        `name` and `file` are what the command line called the machine and the net.
        """
        started = time.monotonic()
        # The target and its options apply only where no net is given.
        report = check(machine, net, **self.options, **({} if net else self.build.keywords))
        # Advice is a fixed tape that is stored in a net. The tests were written for the machine's own.
        if report.tests and not report.tests_apply:
            message = f"the `test` lines of {name} were not run on {file[0]}, whose advice is not theirs"
            print_warnings([Diagnostic(message, hint="that net may fail them", severity="warning")])
        # If there is a counterexample, `repeat` is the command line that shows it again.
        repeat = None
        if found := report.counterexample:
            # Only a trained net's report has `symbols`. Such a net is compared at a run's end, not at a step.
            steps = [] if report.symbols else ["--max-steps", f"{found.step}"]
            repeat = shlex.join(["tmnn", "check", name, *file, *self.flags, "--input", found.input, *steps])
        # Only a net with memory modules, which hold its stacks, is proved exact in float32. Others have None.
        may_round = report.exact_in_float32 is False
        code = Exit.NO_ANSWER if self.require_proof and may_round else _EXITS.get(report.result, Exit.NO)
        details, fields = list(report_lines(report, repeat)), report_json(report, repeat)
        return Row(name, report.result, code, time.monotonic() - started, headline(report), details, fields)


@click.command("check", epilog="A net that has no proof, such as an NTM, needs --no-proof.")
@click.argument("names", metavar="MACHINE [NET]", nargs=-1, required=True)
@arguments.machine_options()
@click.option("--no-proof", is_flag=True, help="Stop after the `test` lines and the inputs.")
@click.option(
    "--require-proof",
    is_flag=True,
    help="Exit 3 unless a net with memory modules is also proved exact in float32.",
)
@click.option(
    "--timeout",
    type=arguments.AMOUNT,
    default=TIMEOUT,
    metavar="SECONDS",
    help="Give up the proof after this long. Default: 600.",
)
@arguments.count_option("--max-length", "Run all inputs up to this length.")
@arguments.count_option("--random", "Also run N longer, random inputs.")
@arguments.seed_option
@arguments.count_option("--max-steps", "Compare each input for this many steps.")
@click.option("--input", metavar="WORD", help="Run this input, and nothing else.")
@click.option("--only", metavar="PATTERN", help="Only inputs that match this regular expression count.")
@click.option("--all", "many", is_flag=True, help="Take every argument as a machine or a folder of them.")
@batch_options
@arguments.snap_option
@arguments.json_option
def command(names: tuple[str, ...], build: Build, many: bool, batch: Batch, **options: Any) -> int:
    """Prove that a net does what a machine does.

    First come the machine's `test` lines, then machine, PDA and net in lockstep on many inputs, then the
    proof for all inputs. With no NET, the machine is compiled first. A net from `tmnn.from_torch` is
    compared by its answer to each word.
    """
    names = tuple(arguments.expanded(names))  # Windows' shells leave wildcards to the program.
    no_proof, require_proof = options.pop("no_proof"), options.pop("require_proof")
    # `refuse(flags, where)` raises "FLAG does not apply WHERE", but only if the user typed one of the flags.
    if no_proof:
        arguments.refuse("--require-proof --timeout", "to --no-proof")
    if options["input"] is not None:
        arguments.refuse("--require-proof --max-length --random --seed", "to --input, which runs that alone")
    if many or len(names) < 2:
        arguments.refuse("--snap", "without a NET")
    if not many:
        arguments.refuse("--jobs --cluster", "without --all")
        if len(names) > 2:
            raise click.UsageError(_ONE_OR_ALL)
    arguments.only_one_stdin(*names)
    checker = _Checker({**options, "proof": not no_proof}, build, require_proof, _flags_to_repeat(build))
    # With --junit, the rows that are added to this list are written as XML when the block ends.
    with batch.reported("check", *names) as rows:
        if many:
            rows += _check_all(machine_files(names), checker, batch)
        else:
            rows.append(_check_one(names, checker, as_json=batch.style == "json"))
    return max(row.code for row in rows)


def _flags_to_repeat(build: Build) -> list[str]:
    """The target, its options, and any --format, --accept-by and --snap, as the words of a command line."""
    # These three options leave their values in `meta`, and are not passed to the command.
    meta = click.get_current_context().meta
    given = build.keywords | {name: meta[f"tmnn.{name}"] for name in ("format", "accept_by", "snap")}
    flags = [(f"--{name.replace('_', '-')}", value) for name, value in given.items() if value]
    # The value True marks a flag, which is typed alone.
    return [f"{word}" for flag in flags for word in flag if word is not True]


def _check_all(files: list[str], checker: _Checker, batch: Batch) -> list[Row]:
    """Check each file's machine in a worker, printing a row for each and then the totals."""
    # This prints the heading, and gives the width of the column of file names.
    width = batch.begin_table(files, table_heading)

    def show(row: Row) -> None:
        batch.say_row(row, table_line(row, width), seconds=round(row.seconds, 3))

    # Each file is read in this process, and a worker then calls `checker.row(file, machine)`.
    rows = batch.each_row(files, lambda file: read_machine(open_source(file)), checker.row, show)
    note(totals(rows))
    return rows


def _check_one(names: tuple[str, ...], checker: _Checker, as_json: bool) -> Row:
    """Check the machine that the first name gives, against the net of any second, and print the report."""
    first, others = open_source(names[0]), [open_source(n, or_net=True) for n in names[1:]]
    if first.is_net or not all(source.is_net for source in others):
        problem = f"{first.label} is a" if first.is_net else f"{others[0].label} is not a"
        raise TmnnError(f"{problem} weight file", _ONE_OR_ALL)
    machine = read_machine(first)
    # `read_net` compiles nothing. It takes the build to refuse a net of another target than --target.
    net = read_net(others[0], checker.build) if others else None
    row = checker.row(names[0], machine, net, *names[1:])
    if as_json:
        say_json(row.fields)
    else:
        say_lines(row.details)
        if net is None and row.code == Exit.OK:
            note(_NOT_A_MARK)
    return row
