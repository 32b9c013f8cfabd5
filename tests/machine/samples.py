"""One small machine in every format, and helpers for the readers' tests."""

import pytest

import tmnn

# Each flips the bits of its input, steps back, and accepts.
FLIP = {
    "tm": """\
# Flips bits.
accept: done
flip 0 -> 1 R flip
flip 1 -> 0 R flip
flip _ -> * L done
""",
    "pda": """\
stacks: left right
accept: done
flip *,0 -> push 1, pop flip
flip *,1 -> push 0, pop flip
flip *,_ -> pop, push left.top done
""",
    "yaml": """\
name: flip
source code: |
  # Flips bits.
  blank: ' '
  start state: flip
  synonyms:
    back: {L: accept}
  table:
    flip: &rules
      [0]: {write: 1, R}
      1: {write: 0, R: flip}

      ' ': back
    accept:
positions:
  flip: {x: 1, y: 2}
""",
    "jflap": """\
<?xml version="1.0" encoding="UTF-8"?>
<structure><type>turing</type><automaton>
  <block id="0" name="flip"><tag>flip.jff</tag><initial/></block>
  <state id="1" name="done"><final/></state>
  <transition><from>0</from><to>1</to><read/><write>~</write><move>L</move></transition>
  <flip.jff>
    <state id="0" name="q0"><initial/></state>
    <transition><from>0</from><to>0</to><read>0</read><write>1</write><move>R</move></transition>
    <transition><from>0</from><to>0</to><read>1</read><write>0</write><move>R</move></transition>
  </flip.jff>
</automaton></structure>
""",
    "jflap8": """\
<structure type="editor_panel"><structure type="transition_graph">
<structure type="turing"><tapes>1</tapes>
  <structure type="state_set">
    <state><name>flip</name><id>0</id></state> <state><name>done</name><id>1</id></state>
  </structure>
  <structure type="start_state"><state><name>flip</name><id>0</id></state></structure>
  <structure type="final_states"><state><name>done</name><id>1</id></state></structure>
  <structure type="blank_symbol"><value>□</value></structure>
  <structure type="transition_set">
    <transition><from><id>0</id></from><to><id>0</id></to>
      <read0>0</read0><write0>1</write0><move0>R</move0></transition>
    <transition><from><id>0</id></from><to><id>0</id></to>
      <read0>1</read0><write0>0</write0><move0>R</move0></transition>
    <transition><from><id>0</id></from><to><id>1</id></to>
      <read0>□</read0><write0>□</write0><move0>L</move0></transition>
  </structure>
</structure></structure></structure>
""",
    "morphett": """\
; Flips bits: 0 -> 1
0 0 1 r 0
0 1 0 r 0 !
0 _ * l halt-accept ; done
""",
    "tmsim": """\
// Flips bits: 0 -> 1
name: flip
init: flip
accept: done

flip,0
flip,1,>

flip,1 // and back
flip,0,>

flip,_
done,_,<
""",
}


def format_of(sample):
    return sample.removesuffix("8")


def outcome(text, word=None, **options):
    """Verdict, state, steps and output of a direct run."""
    result = tmnn.run(tmnn.parse_machine(text, **options), word, direct=True, max_steps=200)
    return result.verdict, result.state, result.steps, result.output


def refusal(text, path="m", **options):
    with pytest.raises(tmnn.TmnnError) as caught:
        tmnn.parse_machine(text, path, **options)
    return str(caught.value)


def warnings(text, **options):
    """The line and the message of each."""
    return [(warning.span.line, warning.message) for warning in tmnn.parse_machine(text, **options).warnings]
