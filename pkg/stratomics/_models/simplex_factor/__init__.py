"""The simplex factor model."""
