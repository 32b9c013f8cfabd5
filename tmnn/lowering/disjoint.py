from tmnn.lowering.translations import disjoint_cases as disjoint_cases  # FORWARD
