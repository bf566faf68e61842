"""File formats. They import only the data types."""
