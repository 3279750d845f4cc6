"""The statistics behind the findings, on plain arrays."""
