"""Networks and runs, put into words and tables."""
