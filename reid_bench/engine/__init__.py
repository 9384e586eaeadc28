"""Assembles a model from its parts, trains it and embeds images with it."""
