"""Reading datasets: tables, splits, images and their caches. Imports no torch."""
