"""From a file to a table or a matrix."""
