from tmnn.lowering.translations import to_pda as to_pda  # FORWARD
