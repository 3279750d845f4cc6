"""Subtypes that are chosen to differ in an outcome, and assigned from the omics alone."""
