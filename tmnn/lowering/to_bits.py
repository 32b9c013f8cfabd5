from tmnn.lowering.to_binary import bit_codes as bit_codes  # FORWARD
from tmnn.lowering.to_binary import to_bits as to_bits  # FORWARD
