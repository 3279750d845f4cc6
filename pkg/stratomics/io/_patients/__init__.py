"""Which patient and which tissue a sample stands for."""
