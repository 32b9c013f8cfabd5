from tmnn.formats.words import content_lines as filled_lines  # FORWARD
from tmnn.formats.words import stop_if_too_many as stop_if_hopeless  # FORWARD
