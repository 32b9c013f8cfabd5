"""The page of `tmnn view`: one HTML file that runs a network's weights in the browser."""
