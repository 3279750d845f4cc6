"""Compiled samplers. Arrays only."""
