from tmnn.targets.robust.model import weights_from as weights_from  # fmt: skip  # FORWARD
