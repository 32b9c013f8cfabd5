"""The sizes past which input is refused. docs/commands.md lists them for users."""

from typing import NamedTuple

from tmnn.diagnostics import TmnnError


class Limit(NamedTuple):
    most: int
    what: str
    hint: str = ""

    @property
    def message(self) -> str:
        return f"over the limit of {self.most:,} {self.what}"

    def enforce(self, count: int, where: str = "") -> None:
        if count > self.most:
            place = f"{where}: " if where else ""
            raise TmnnError(place + self.message, self.hint)


SOURCE_BYTES = Limit(16 * 2**20, "bytes in a machine's file")
LINE_LENGTH = Limit(2_000_000, "characters in a line of a machine's file")
RULES = Limit(100_000, "rules")
STATEMENTS = Limit(110_000, "rules and tests")
COMBINATIONS = Limit(1_000_000, "turns of loops")
REPEATED_TEXT = Limit(40_000_000, "characters in rules and conditions, counted at each turn")
SYMBOLS_READ = Limit(5_000_000, "symbols in reads that have a range, a set or an expression")
CALL_DEPTH = Limit(
    5_000,
    "calls, one inside another",
    "a routine that calls itself must come back to arguments that it has had",
)
CALL_LENGTH = Limit(1_000, "characters in a call with its arguments written out", CALL_DEPTH.hint)
EXPRESSION_LENGTH = Limit(400, "characters in an expression")
NUMBER_IN_AN_EXPRESSION = Limit(10**18, "as a number in an expression")
IMPORTS = Limit(100, "imported files")
HALF_RULES = Limit(2 * STATEMENTS.most, "lines in a file that has two for each rule")
NODES = Limit(2_000_000, "elements in an XML file, or values in a YAML file with its aliases written out")
NESTING = Limit(100, "levels of nesting")
BLOCK_STATES = Limit(100_000, "states, once building blocks are flattened")
SYMBOLS = Limit(1_000, "symbols")
BUILT_CASES = Limit(
    1_000_000, "cases to ask a function about", "the states that it reaches must be finitely many, and few"
)
STATE_TEXT = Limit(1_000, "characters in the text of a function's state", BUILT_CASES.hint)
TAPES = Limit(32, "tapes")
OVERLAPS = Limit(1_000_000, "pairs of overlapping rules in one state")
CASES = Limit(
    200_000,
    "separate cases, once overlapping rules are split",
    "spell out some of the `*` reads, so that fewer rules overlap",
)
PROBED_CASES = Limit(1_000_000, "states and readings to try, in a net that computes in floats")
CIRCUIT_LINES = Limit(200_000, "statements in a file of circuits")
WIRES = Limit(20_000, "inputs and gates in one circuit")
NEURONS = Limit(1_000_000, "neurons")
WEIGHTS = Limit(10_000_000, "weights")
DENSE_NEURONS = Limit(10_000, "neurons in a dense matrix", "the weight file holds the same net sparsely")
PROGRAM = Limit(
    250_000, "instructions in a program for the universal net", "use --target realtime or classic"
)
ADVICE_DIGITS = Limit(
    100_000, "digits of advice in a weight", "`run --advice` reads longer advice as a stream"
)
COMPILED_NTM_NUMBERS = Limit(30_000_000, "numbers in a compiled NTM's weights and memory")
ROBUST_NUMBERS = Limit(64_000_000, "numbers in a robust net's recurrent matrix", "lower --cells")
CONTEXT = Limit(32_768, "tokens in a transformer's context")
SOFT_CONTEXT = Limit(8_192, "tokens in the context with --soft", "beyond that, only the default is proved")
TRANSFORMER_CASES = Limit(50_000, "cases in a transformer's table", "use --target realtime")
TRANSFORMER_PARAMETERS = Limit(
    60_000_000, "parameters in a transformer", "lower --context, or use --target realtime"
)
NET_BYTES = Limit(256 * 2**20, "bytes in a weight file")
UNPACKED_BYTES = Limit(2**30, "bytes in an unpacked weight file")
NUMBER_BITS = Limit(2**20, "bits in one number of a weight file")
DENOMINATOR_BITS = Limit(2**14, "bits in the weights' common denominator")
BASE = Limit(2**16, "as the base of a stack")
CODE_DIGITS = Limit(1_000, "digits in a symbol's code or blanks of padding")
INPUT_SYMBOLS = Limit(20_000_000, "symbols in an input")
TAPE_CELLS = Limit(500_000_000, "cells on the tapes during a run", "lower --max-steps")
SEARCH_BYTES = Limit(500_000_000, "bytes of configurations in a search")
_USE_DOT = "write a .dot file instead, for Graphviz"
DRAWN_STATES = Limit(500, "states in a drawn diagram", _USE_DOT)
DRAWN_ARROWS = Limit(1_000, "arrows in a drawn diagram", _USE_DOT)
DRAWN_LABELS = Limit(5_000, "labels in a drawn diagram", _USE_DOT)
_USE_TRACE = "`tmnn trace` takes more"
TIKZ_SIDE = Limit(16_000, "points along a side of a TikZ picture", "TeX measures no further; write a .pdf")
PAGE_NEURONS = Limit(20_000, "neurons in a page", _USE_TRACE)
PAGE_WEIGHTS = Limit(500_000, "weights in a page", _USE_TRACE)
PAGE_SYMBOLS = Limit(10_000, "symbols on a tape as a page starts", _USE_TRACE)
RECORDED_TICKS = Limit(1_000_000, "ticks in a file of activations", "give fewer inputs, or lower --max-steps")
ACTIVATIONS = Limit(100_000_000, "activations in one file", "give fewer inputs, or lower --max-steps")
SAMPLED_SYMBOLS = Limit(100_000_000, "symbols in one sample of a task", "lower the length or the count")
CHECKED_INPUTS = Limit(10_000_000, "inputs in one check", "lower --max-length or --random")
SEQUENCE_STEPS = Limit(5_000, "steps in a sequence for an NTM")
EXAMPLE_SYMBOLS = Limit(200, "symbols in the examples that are found for an NTM")
MEMORY_ROWS = Limit(10_000, "rows in an NTM's memory")
PARAMETERS = Limit(10_000_000, "parameters in an NTM")
TRAINING_STATE = Limit(
    500_000_000, "numbers in an NTM's states over one batch", "lower --length, --rows or --batch"
)
STORY_BYTES = Limit(32 * 2**20, "bytes in a file of stories")
STORY_STATEMENTS = Limit(10_000, "statements in a story")
STORY_WORDS = Limit(5_000, "different words in a file of stories")
SENTENCE_WORDS = Limit(100, "words in a sentence")
HOPS = Limit(32, "supporting facts for a question")
WORLD_QUESTIONS = Limit(200_000, "questions in a simulated world")
FACT_BYTES = Limit(2**30, "bytes in a file of facts, or of questions about them")
INDEX_BYTES = Limit(3 * 2**30, "bytes in an index of facts")
FACT_WORDS = Limit(200_000, "different words in facts and their questions")
