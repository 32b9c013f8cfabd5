from tmnn.views.text import counts as counts  # FORWARD
from tmnn.views.text import result_json as result_json  # FORWARD
from tmnn.views.text import result_line as result_line  # FORWARD
