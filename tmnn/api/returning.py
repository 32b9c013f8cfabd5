from tmnn.api.importing import Snap  # FORWARD
from tmnn.api.importing import explained  # FORWARD
from tmnn.api.importing import noise_in  # FORWARD
from tmnn.api.importing import read_weights  # FORWARD
from tmnn.api.importing import step_of  # FORWARD
from tmnn.api.importing import what_snapping_does  # FORWARD
from tmnn.api.importing import imported as returned  # FORWARD
