"""What the mixed factor model and its baselines share."""
