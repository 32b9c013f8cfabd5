from tmnn.lifting.contents import Reads as Reads  # FORWARD
