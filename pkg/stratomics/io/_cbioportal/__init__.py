"""A cBioPortal study, through its meta files, case lists and gene panels."""

from .reading import read_cbioportal as read_cbioportal
from .reading import read_study as read_study
