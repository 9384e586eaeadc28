"""The config of one run: its sections, dotted changes to it, and its checks."""
