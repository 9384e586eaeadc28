"""A run as a folder that can be published, and from which others can repeat it."""
