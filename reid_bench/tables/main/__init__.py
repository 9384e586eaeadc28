"""The table that a paper opens with: methods as rows, quoted and measured, on every dataset."""
