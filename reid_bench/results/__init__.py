"""Run records, statistics and leaderboards. Imports no torch."""
