"""Results: the dataset, its record of how it was made, and its file."""
