"""How far each floating-point type carries a net on one input."""

from collections.abc import Mapping

from tmnn.api.runner import Runner
from tmnn.api.running import clip_model
from tmnn.api.subjects import Subject
from tmnn.floats import DTYPES
from tmnn.floats.precision import Finding, examine
from tmnn.levels.tapes import Progress
from tmnn.targets.table import Build


def precision(
    subject: Subject,
    build: Build,
    word: str | None,
    head: int | None,
    tapes: Mapping[int, str],
    max_steps: int,
    progress: Progress | None = None,
) -> tuple[str, list[Finding]]:
    """The word that was run, which by default is the subject's own, and a finding for each type."""
    job = Runner(subject, clip_model(build)).load(word, head, tapes)
    return job.word, [examine(job.prepared().net, job.stacks, dtype, max_steps, progress) for dtype in DTYPES]
