"""Patient-specific data fusion (Yuan, Savage and Markowetz 2011)."""
