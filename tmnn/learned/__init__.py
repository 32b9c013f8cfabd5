"""The learned counterparts: networks with a memory that are trained, not compiled."""
