"""Checking a network against its machine, without trusting the compiler."""
