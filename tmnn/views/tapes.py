from tmnn.views.text import around_head as around_head  # FORWARD
from tmnn.views.text import stacks_json as stacks_json  # FORWARD
