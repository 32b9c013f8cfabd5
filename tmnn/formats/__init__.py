"""Readers and writers: the text languages and the weight file."""
