from tmnn.targets.robust.running import BitReader as BitReader  # fmt: skip  # FORWARD
