import pytest


@pytest.fixture
def jax(request):
    """JAX. Unless the test is a slow one it hardly optimises, which takes longer than tiny models run."""
    jax = pytest.importorskip("jax")
    jax.config.update("jax_disable_most_optimizations", "slow" not in request.keywords)
    yield jax
    jax.config.update("jax_disable_most_optimizations", False)
