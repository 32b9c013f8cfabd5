import pytest


@pytest.fixture
def jax(request):
    """JAX, with optimisation off unless the test is slow: it takes longer than a tiny model runs."""
    jax = pytest.importorskip("jax")
    jax.config.update("jax_disable_most_optimizations", "slow" not in request.keywords)
    yield jax
    jax.config.update("jax_disable_most_optimizations", False)
