"""The bundled Hallmark gene sets, and gene sets' names as a reader would say them."""

from pathlib import Path

HALLMARK = Path(__file__).with_name("hallmark") / "hallmark.gmt"

_SPELLINGS = {
    **{word: word for word in ("DNA", "E2F", "G2M", "IL2", "IL6", "JAK", "KRAS", "MYC", "PI3K", "AKT")},
    **{word: word for word in ("STAT3", "STAT5", "TGF", "UV", "V1", "V2")},
    "ESTROGEN": "oestrogen",
    "HEME": "haem",
    "MTOR": "mTOR",
    "MTORC1": "mTORC1",
    "NFKB": "NF-kB",
    "NOTCH": "Notch",
    "OXIGEN": "oxygen",
    "SIGNALING": "signalling",
    "TNFA": "TNF",
    "WNT": "Wnt",
}
# "KRAS signalling down up" would be unreadable.
_SIGNED_SETS = {
    "HALLMARK_KRAS_SIGNALING_UP": "KRAS-induced genes",
    "HALLMARK_KRAS_SIGNALING_DN": "KRAS-repressed genes",
    "HALLMARK_UV_RESPONSE_UP": "UV-induced genes",
    "HALLMARK_UV_RESPONSE_DN": "UV-repressed genes",
}
_PROCESSES = {
    "proliferation": ("E2F_TARGETS", "G2M_CHECKPOINT", "MITOTIC_SPINDLE"),
    "MYC targets": ("MYC_TARGETS_V1", "MYC_TARGETS_V2"),
    "oestrogen response": ("ESTROGEN_RESPONSE_EARLY", "ESTROGEN_RESPONSE_LATE"),
    "immune response": (
        *("ALLOGRAFT_REJECTION", "INFLAMMATORY_RESPONSE", "COMPLEMENT", "IL6_JAK_STAT3_SIGNALING"),
        *(
            "INTERFERON_ALPHA_RESPONSE",
            "INTERFERON_GAMMA_RESPONSE",
            "TNFA_SIGNALING_VIA_NFKB",
            "IL2_STAT5_SIGNALING",
        ),
    ),
}
_PROCESS_OF = {f"HALLMARK_{name}": process for process, names in _PROCESSES.items() for name in names}


def set_in_words(name: str) -> str:
    """As in "oestrogen response early". The names of other collections only lose their underscores."""
    if not name.startswith("HALLMARK_"):
        return name.replace("_", " ")
    return _SIGNED_SETS.get(name) or " ".join(
        _SPELLINGS.get(word, word.lower()) for word in name.split("_")[1:]
    )


def process_of(name: str) -> str:
    """What a set stands for. Several Hallmark sets measure one process, which a description names once."""
    return _PROCESS_OF.get(name) or set_in_words(name)
