from tmnn.views.text import exact as exact  # FORWARD
from tmnn.views.text import short as short  # FORWARD
