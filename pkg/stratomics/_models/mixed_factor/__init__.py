"""The Mixed Factor Model."""
