"""Pictures of machines, nets and runs.

All but `options`, `sampling`, `graph` and `layout` need matplotlib.
"""
