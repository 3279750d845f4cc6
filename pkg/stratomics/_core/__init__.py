"""The cohort container: its views, levels and genes, and the answers stored in it."""
