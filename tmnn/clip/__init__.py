"""The net of Siegelmann and Sontag: rational weights, and neurons that clip their input to [0, 1].

`model` is the place to start: it names the construction, the engines, the proof and the exports in turn.
`weights`, `ports` and `network` say what such a net is.
"""
