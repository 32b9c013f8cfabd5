"""Describing a network."""

from typing import Any

from tmnn.api.subjects import Subject, as_model, as_network
from tmnn.targets.table import Build
from tmnn.views import summary


def inspect(subject: Subject, *, equations: bool = False) -> dict[str, Any]:
    """What `tmnn inspect --json` prints."""
    if not equations:
        return as_model(subject, Build()).facts()
    net = as_network(subject, Build())
    return summary.summary(net) | {"equations": summary.equations(net)}
