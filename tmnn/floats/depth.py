from tmnn.floats.exactness import ANY_DEPTH  # FORWARD
from tmnn.floats.exactness import safe_depth  # FORWARD
