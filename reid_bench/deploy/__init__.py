"""A finished model, in and out: import, embed, search and export."""
