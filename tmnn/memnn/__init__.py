"""Memory Networks (Weston, Chopra and Bordes, 2014), in numpy alone. Start reading at `model.py`."""
