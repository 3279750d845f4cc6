"""Broad groups from the phenotypes, then genomic subtypes inside each."""
