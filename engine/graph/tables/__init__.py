"""What the columns of a table mean, whether it came from a file or from pandas."""
