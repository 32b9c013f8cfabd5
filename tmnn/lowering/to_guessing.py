from tmnn.lowering.translations import to_guessing as to_guessing  # FORWARD
