"""Showing results: as text and JSON, in `plots` as pictures, and in `page` as a web page."""
