"""The one evaluator: ranking, metrics and re-ranking. Imports no torch."""
