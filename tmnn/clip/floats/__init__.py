"""Networks in floating point. docs/floats.md has the argument for when that is exact."""

DTYPES = ("float16", "float32", "float64")
