from tmnn.lowering.input_output import with_advice as with_advice  # FORWARD
