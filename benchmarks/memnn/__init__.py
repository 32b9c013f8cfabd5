"""The Memory Network's results. They take minutes, so `python -m benchmarks` leaves them out."""
