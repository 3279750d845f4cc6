"""The classifier behind signatures and `tl.predict`: a Gaussian for each subtype in each view."""
