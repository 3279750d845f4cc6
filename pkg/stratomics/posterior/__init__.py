"""From draws to summaries. Arrays only."""
