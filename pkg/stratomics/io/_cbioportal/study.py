"""A study's meta files, case lists and gene panels."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..._base.errors import InputError
from .._parsing.files import open_file, reading
from .._parsing.tables import FileTable

Meta = dict[str, str]

_NO_PANEL = ("", "NA", "WXS", "WES", "WGS", "WXS/WGS")


class Study:
    """A study's folder. `label` is what the user calls it, which for an archive is not where it lies."""

    def __init__(self, root: Path, label: str) -> None:
        homes = [path.parent for depth in ("", "*/", "*/*/") for path in root.glob(f"{depth}meta*study*.txt")]
        homes = sorted(set(homes)) if root not in homes else [root]
        if len(homes) != 1:
            found = f"holds {len(homes)} studies; give one" if homes else "has no meta_study.txt"
            raise InputError(f"{label} is not a cBioPortal study: it {found}.")
        self.folder = homes[0]
        self.label = str(Path(label) / self.folder.relative_to(root))
        self.metas = self.fields_of("*meta*")
        self.profiles = [meta for meta in self.metas if "data_filename" in meta]

    def fields_of(self, pattern: str) -> list[Meta]:
        """The "name: value" lines of each file that fits the pattern."""
        files = []
        for path in sorted(self.folder.glob(pattern)):
            # Data files can have "meta" in their names too; "._" files are macOS's.
            if path.is_file() and not re.match(r"\.|data_(?!gene_panel)", path.name):
                with reading(f"{self.label}/{path.name}"), open_file(path, "rb") as content:
                    text = content.read().decode("utf-8-sig", errors="replace")
                files.append({name: value.strip() for name, value in re.findall(r"(?m)^(\w+):(.*)", text)})
        return files

    def table(self, meta: Meta) -> FileTable:
        name = meta["data_filename"]
        path = self.folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts or not path.exists():
            raise InputError(f"{self.label} lacks {name}, which one of its meta files names.")
        return FileTable(path, label=f"{self.label}/{name}")

    def of_type(self, *datatypes: str) -> list[Meta]:
        return [meta for datatype in datatypes for meta in self.profiles if meta.get("datatype") == datatype]

    def cases(self, suffix: str) -> list[str] | None:
        for listed in self.fields_of("case_lists/*"):
            if listed.get("stable_id", "").endswith(suffix):
                return listed.get("case_list_ids", "").split()
        return None

    def panel_of_samples(self, meta: Meta, samples: Iterable[str]) -> dict[str, str]:
        """The panel of each sample in a profile; samples with whole exomes or genomes are absent."""
        for matrix in self.of_type("GENE_PANEL_MATRIX"):
            table = self.table(matrix)
            if meta.get("stable_id") in table.header:
                listed = table.read({"sample": 0, "panel": table.header.index(meta["stable_id"])})
                return dict(listed[~listed["panel"].isin(_NO_PANEL)].to_numpy())
        return {} if meta.get("gene_panel", "") in _NO_PANEL else dict.fromkeys(samples, meta["gene_panel"])

    def listed_panels(self) -> dict[str, set[str]]:
        files = self.fields_of("*gene_panel*") + self.fields_of("gene_panels/*")
        return {
            file["stable_id"]: set(file["gene_list"].split())
            for file in files
            if {"stable_id", "gene_list"} <= set(file)
        }
