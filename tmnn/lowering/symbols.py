from tmnn.lowering.registers import Digits as Digits  # FORWARD
