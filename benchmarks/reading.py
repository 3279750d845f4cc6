"""Time the readers beside a plain pandas.read_csv, on made-up files.

    python benchmarks/reading.py [--scales 0.1 1 10] [--only gdc limits]

At scale 1 the tables have 20,000 genes and 1,000 patients; the scale multiplies the patients. Each reading
runs in a process of its own. Time is CPU time, the best of the repeats, and memory is the rise of the
process's peak; both leave out imports. The case "gdc" is a download of STAR counts for 60,000 genes and
half as many samples. "limits" gives the time to refuse files that are over a limit.
"""

import argparse
import gzip
import logging
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import bioframe
import numpy as np
import pandas as pd

from stratomics import InputError
from stratomics.io import read_cohort, read_maf, read_seg

N_GENES = 20_000
SEGMENTS_PER_CHROMOSOME = 8
CALLS_PER_PATIENT = 100
CALLS = ["-1", "0", "0", "0", "1", "2"]
GENES = [f"GENE{number}" for number in range(N_GENES)]
LENGTHS = bioframe.assembly_info("hg19").chromsizes[:22]


def write_matrix(path: Path, rows: list[str], columns: list[str], cells: list[str]) -> None:
    rng = np.random.default_rng(0)
    choices = np.array(cells, dtype=object)
    with path.open("w") as table:
        print("id", *columns, sep="\t", file=table)
        for name in rows:
            table.write(f"{name}\t" + "\t".join(choices[rng.integers(len(cells), size=len(columns))]) + "\n")


def write_segments(path: Path, patients: list[str]) -> None:
    rng = np.random.default_rng(0)
    parts = []
    for chromosome, length in LENGTHS.items():
        shares = rng.dirichlet(np.ones(SEGMENTS_PER_CHROMOSOME), len(patients))
        edges = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0))) * (length - 100)
        edges = edges.astype(int) + np.arange(SEGMENTS_PER_CHROMOSOME + 1)
        columns = {"ID": np.repeat(patients, SEGMENTS_PER_CHROMOSOME), "chrom": chromosome}
        parts.append(
            pd.DataFrame(columns | {"start": edges[:, :-1].ravel() + 1, "end": edges[:, 1:].ravel()})
        )
    segments = pd.concat(parts)
    segments["seg.mean"] = rng.normal(0, 0.3, len(segments)).round(4)
    segments.to_csv(path, sep="\t", index=False)


def write_calls(path: Path, patients: list[str]) -> None:
    rng = np.random.default_rng(0)
    n_calls = CALLS_PER_PATIENT * len(patients)
    calls = {
        "Hugo_Symbol": rng.choice(GENES, n_calls),
        "Variant_Classification": rng.choice(["Missense_Mutation", "Silent"], n_calls),
        "Tumor_Sample_Barcode": rng.choice(patients, n_calls),
    }
    padding = {f"annotation{number}": rng.integers(10**6, size=n_calls) for number in range(30)}
    pd.DataFrame(calls | padding).to_csv(path, sep="\t", index=False)


def write_download(path: Path, patients: list[str]) -> None:
    rng = np.random.default_rng(0)
    numbers = range(3 * N_GENES)
    genes = {
        "gene_id": [f"ENSG{n:011}.{n % 20}" for n in numbers],
        "gene_name": [f"GENE{n}" for n in numbers],
    }
    texts = []
    for _ in range(5):
        counts = rng.lognormal(2, 3, len(numbers)).astype(int)
        table = pd.DataFrame(genes).assign(gene_type="protein_coding", unstranded=counts)
        table = table.assign(stranded_first=counts // 2, stranded_second=counts // 2)
        table = table.assign(
            **dict.fromkeys(("tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"), counts / 37)
        )
        texts.append("# gene-model: GENCODE v36\n" + table.to_csv(sep="\t", index=False, float_format="%.4f"))
    sheet = ["File ID\tFile Name\tCase ID\tSample ID\tTissue Type"]
    for number, patient in enumerate(patients):
        file = path / str(uuid.UUID(int=number)) / f"{number}.rna_seq.augmented_star_gene_counts.tsv"
        file.parent.mkdir(parents=True)
        file.write_text(texts[number % len(texts)])
        sheet.append(f"{file.parent.name}\t{file.name}\t{patient}\t{patient}-01\tTumor")
    (path / "gdc_sample_sheet.tsv").write_text("\n".join(sheet))


def read_with_pandas(path: Path) -> None:
    if path.is_file():
        pd.read_csv(path, sep="\t", index_col=0)
    for file in path.glob("*/*.tsv"):
        pd.read_csv(file, sep="\t", skiprows=1)


def time_refusals(path: Path) -> None:
    ids = b"".join(b"\tS%d" % number for number in range(2_000_000))
    rows = b"ID\tchrom\tloc.start\tloc.end\tseg.mean\n", b"P1\t1\t1000\t2000\t0.25\n"
    files = {"2 million samples": gzip.compress(b"gene" + ids + b"\nTP53" + b"\t1" * 2_000_000)}
    for name, (header, row) in {"matrix": (b"gene\tP1\n", b"TP53\t1\n"), "segments": rows}.items():
        files[f"120 million rows, {name}"] = gzip.compress(header) + gzip.compress(row * 10**6) * 120
    for name, content in files.items():
        path.write_bytes(content)
        start = time.process_time()
        try:
            read_view(path)
        except InputError as error:
            print(f"{name:28} {time.process_time() - start:8.2f}  {error}")
    path.unlink()


def gene_positions() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    chromosomes = rng.choice(LENGTHS.index, N_GENES)
    starts = rng.integers(LENGTHS[chromosomes].to_numpy() - 50_000)
    return pd.DataFrame({"gene": GENES, "chromosome": chromosomes, "start": starts, "end": starts + 50_000})


def read_view(path: Path) -> None:
    read_cohort({"view": path})


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():
        # Linux hands a parent's ru_maxrss down to its children; this figure is the process's own.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def run(reader: Callable[[Path], object], path: Path) -> tuple[float, float]:
    logging.getLogger("stratomics").setLevel(logging.WARNING)
    memory, start = peak_megabytes(), time.process_time()
    reader(path)
    return time.process_time() - start, peak_megabytes() - memory


def compare(name: str, reader: Callable[[Path], object], path: Path, repeats: int) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [
            pool.submit(run, one, path).result() for _ in range(repeats) for one in (reader, read_with_pandas)
        ]
    (ours, our_memory), (theirs, their_memory) = min(runs[::2]), min(runs[1::2])
    times = f"{ours:8.2f} {theirs:10.2f} {ours / theirs:6.2f}"
    print(f"{name:28} {times} {our_memory:8.0f} {their_memory:11.0f}", flush=True)
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the readers beside a plain pandas.read_csv.")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="CASE", help="names from the first column of the output")
    options = parser.parse_args()
    decimals = [f"{value:.4f}" for value in np.random.default_rng(0).normal(size=10_000)] + ["NA"] * 100
    to_genes = partial(read_seg, genes=gene_positions(), build="hg19", genes_build="hg19")
    for scale in options.scales:
        patients = [f"P{number}" for number in np.random.default_rng(0).permutation(round(1000 * scale))]
        print(
            f"\n{len(patients):,} patients; the float32 matrix takes {4e-6 * N_GENES * len(patients):,.0f} MB"
        )
        print(f"{'':28} {'ours, s':>8} {'pandas, s':>10} {'ratio':>6} {'ours, MB':>8} {'pandas, MB':>11}")
        cases = {
            "decimals": (read_view, partial(write_matrix, rows=GENES, columns=patients, cells=decimals)),
            "transposed": (read_view, partial(write_matrix, rows=patients, columns=GENES, cells=decimals)),
            "calls": (read_view, partial(write_matrix, rows=GENES, columns=patients, cells=CALLS)),
            "seg-genes": (to_genes, partial(write_segments, patients=patients)),
            "seg-regions": (read_seg, partial(write_segments, patients=patients)),
            "maf": (read_maf, partial(write_calls, patients=patients)),
            "gdc": (read_cohort, partial(write_download, patients=patients[::2])),
        }
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "input.tsv"
            for name in options.only or [*cases, "limits"]:
                if name == "limits":
                    time_refusals(path)
                    continue
                reader, write = cases[name]
                write(path)
                compare(name, reader, path, options.repeats)


if __name__ == "__main__":
    main()
