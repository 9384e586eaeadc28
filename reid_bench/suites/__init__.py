"""Turns suite files into runs, and gets them done."""
