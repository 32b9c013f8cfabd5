"""The constructions, each a pure function from a PDA to a network.

`realtime`, `classic`, `bounded` and `universal` write their networks as equations, with `circuit`.
`registers` has what `realtime` and `bounded` share. `input_output` adds advice or lines to a finished net.
"""
