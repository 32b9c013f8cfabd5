from tmnn.lowering.universal import SIGNALS as SIGNALS  # FORWARD
from tmnn.lowering.universal import Op as Op  # FORWARD
