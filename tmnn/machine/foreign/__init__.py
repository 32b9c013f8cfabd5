"""This package reads and writes other simulators' files, each with the meaning that it has at home."""
