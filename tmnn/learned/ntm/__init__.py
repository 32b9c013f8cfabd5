"""Neural Turing Machines (Graves, Wayne and Danihelka, 2014). See docs/ntm.md."""
