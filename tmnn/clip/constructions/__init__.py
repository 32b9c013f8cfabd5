"""The compiler's passes, each a pure function.

`translations` and `to_binary` turn a machine into a simpler machine. `realtime`, `classic`, `bounded` and
`universal` each turn a PDA into a network, written as equations with `circuit`.
"""
