"""Networks in floating point. docs/targets.md has the argument for when that is exact."""

DTYPES = ("float16", "float32", "float64")
