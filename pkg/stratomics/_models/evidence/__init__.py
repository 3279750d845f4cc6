"""How far a division of patients can be trusted. It needs only their coordinates, and knows no model."""
