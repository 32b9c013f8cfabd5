from tmnn.floats.precision import rounded_ticks  # FORWARD
