from tmnn.targets.model import Model as Compiled  # FORWARD
from tmnn.targets.model import NetModule, is_module  # FORWARD
from tmnn.targets.table import Subject, require_deterministic, require_machine, require_subject  # FORWARD
from tmnn.targets.table import require_model as require_compiled  # FORWARD
