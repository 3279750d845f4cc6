"""Errors in the shell's terms."""

import re

from .._base.errors import InputError

# The library's messages name Python's arguments; here the user types options.
_OPTIONS = {
    "bands": "--bands",
    "build": "--build",
    "event_values": "--event-values",
    "genes": "--genes",
    "genes_build": "--genes-build",
    "kinds": "--kind",
    "max_features": "--max-features",
    "n_chains": "--chains",
    "n_subtypes": "--n-subtypes",
    "n_sweeps": "--sweeps",
    "patients_in": "--patients-in",
    "samples": "--samples",
    "scale": "--scale",
    "sequenced": "--sequenced",
}
_ARGUMENT = re.compile(rf"(?<=[ (`])({'|'.join(_OPTIONS)})=(?:['\"](\w+)['\"]|(?!\w))")


def explain(error: Exception) -> str:
    """An error as one line, in the shell's terms."""
    text = " ".join(str(error).split())
    if isinstance(error, InputError):
        text = re.sub(r"kinds=\{'([^']*)': '(\w+)'\}", r"--kind \1=\2", text)
        text = text.replace("keep_sex_chromosomes=True", "--keep-sex-chromosomes")
        return _ARGUMENT.sub(lambda found: f"{_OPTIONS[found[1]]} {found[2] or ''}".strip(), text)
    if isinstance(error, MemoryError):
        return f"There is not enough memory. {text}".strip()
    if isinstance(error, OSError):
        return text
    return f"{type(error).__name__}: {text} (This is a fault in stratomics; --debug shows where.)"
