"""Describing a network."""

from typing import Any

from tmnn.api.subjects import Subject, as_network
from tmnn.views.summary import summary


def inspect(subject: Subject, *, equations: bool = False) -> dict[str, Any]:
    """What `tmnn inspect --json` prints."""
    return summary(as_network(subject), equations=equations)
