from tmnn.lowering.input_output import with_lines as with_lines  # FORWARD
