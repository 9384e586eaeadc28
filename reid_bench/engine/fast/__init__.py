"""Faster ways to take a training step, and the checks that they give the plain step's result."""
