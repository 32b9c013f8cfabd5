from tmnn.formats.detection import ACCEPT_BY as ACCEPT_BY  # FORWARD
from tmnn.formats.detection import BY_ENDING as BY_ENDING  # FORWARD
from tmnn.formats.detection import FORMATS as FORMATS  # FORWARD
