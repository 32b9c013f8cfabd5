from tmnn.levels.interface import Activations, combine  # FORWARD
