def exit_with(code: int) -> None:
    """From now on, C's `exit` ends the process with this code. 0 turns that off."""
