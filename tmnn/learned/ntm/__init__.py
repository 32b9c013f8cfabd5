"""Neural Turing Machines (Graves, Wayne and Danihelka, 2014). Start reading at `model.py` and `tasks.py`."""
