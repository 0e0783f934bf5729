"""The commands on large files, on raw mail beside bogofilter, and from a cold start."""

import itertools
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import msgspec
from common import COMMAND, median_seconds, on_cores, parser, print_table, run_parts, warm_up
from corpora import endless, read_corpus

from stream_nb import TextClassifier

BATCH = 5000


def run(*command, **options):
    """Its seconds."""
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - began


def run_with_memory(*command):
    """And its peak memory in MB. A child inherits the peak of the process that starts it, hence GNU time."""
    with tempfile.NamedTemporaryFile("r") as report:
        return run("time", "-f", "%M", "-o", report.name, *command), int(report.read()) // 1024


def write_stream(arguments, name, path):
    """Gives its texts and labels in batches."""
    pairs, batches = endless(*read_corpus(arguments.corpora, name)), []
    with path.open("wb") as file:
        while file.tell() < arguments.megabytes * 10**6:
            batch = list(itertools.islice(pairs, BATCH))
            file.write(
                msgspec.json.Encoder().encode_lines([{"text": text, "label": label} for text, label in batch])
            )
            batches.append(list(map(list, zip(*batch, strict=True))))
    return batches


def large_files(arguments):
    def rows(name):
        with tempfile.TemporaryDirectory() as folder:
            batches = write_stream(arguments, name, path := Path(folder, "stream.jsonl"))
            for scoring in "multinomial", "stack":
                model, stored = TextClassifier(scoring), Path(folder, scoring)
                for command in "train", "score":
                    began = time.perf_counter()
                    for texts, labels in batches:
                        model.partial_fit(texts, labels) if command == "train" else model.predict_proba(texts)
                    in_memory, size = time.perf_counter() - began, len(batches) * BATCH
                    seconds, memory = run_with_memory(
                        *COMMAND, command, path, "--model", stored, "--scoring", scoring
                    )
                    yield (
                        name,
                        scoring,
                        command,
                        f"{size / seconds:,.0f}",
                        f"{in_memory / seconds:.0%}",
                        memory,
                    )

    headings = ["Stream", "Rule", "Command", "Messages a second", "Of the library's rate", "Peak MB"]
    with on_cores(1):
        print_table(headings, itertools.chain.from_iterable(map(rows, arguments.names)))


def raw_mail(arguments):
    """Both learn every other mail, and score the rest from their files."""
    with tempfile.TemporaryDirectory() as folder, on_cores(1):
        with tarfile.open(arguments.corpora / "spamassassin.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        rows = [line.split("\t") for line in Path(folder, "order.tsv").read_text().splitlines()]

        def texts_of(chosen):
            return [Path(folder, row[0]).read_bytes().decode(errors="surrogateescape") for row in chosen]

        def bogofilter(flag, chosen):
            names = "\n".join(row[0] for row in chosen).encode()
            subprocess.run(
                ["bogofilter", "-d", ".", "-b", flag], input=names, cwd=folder, stdout=subprocess.DEVNULL
            )

        model = TextClassifier().fit(texts_of(rows[::2]), [row[1] for row in rows[::2]])
        model.predict_one("fit the stacker")
        for flag, label in ("-s", "spam"), ("-n", "ham"):
            bogofilter(flag, [row for row in rows[::2] if row[1] == label])
        jobs = [lambda: model.predict_proba(texts_of(rows[1::2])), partial(bogofilter, "-T", rows[1::2])]
        ours, theirs = (len(rows[1::2]) / seconds for seconds in median_seconds(jobs, 5))
    print_table(
        ["Mails a second", "bogofilter's", "Lead"],
        [[f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x"]],
    )


def starting(arguments):
    texts, labels = read_corpus(arguments.corpora, "sms")
    with tempfile.TemporaryDirectory() as folder:
        model, file = Path(folder, "model"), Path(folder, "messages.txt")
        TextClassifier().fit(texts, labels).save(model)
        file.write_text("\n".join(texts[:100]))
        score = partial(run, *COMMAND, "score", file, "--model", model)
        warm = median_seconds([partial(run, *COMMAND, "--help"), score], 5)

        def cold(*command):
            return run(*command, env=os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)})

        program = "from stream_nb.service.warming import compile_kernels; compile_kernels()"
        first = cold(*COMMAND, "score", file, "--model", model), cold(sys.executable, "-c", program)
    headings = ["`--help`", "`score`", "The first `score`", "A first service's kernels"]
    print_table(headings, [[f"{seconds:.2f} s" for seconds in (*warm, *first)]])


def main():
    options = parser(__doc__)
    options.add_argument("--names", nargs="+", default=["sms", "enron1"])
    options.add_argument("--megabytes", type=int, default=1000)
    warm_up()
    run_parts(options, {"files": large_files, "mail": raw_mail, "starting": starting})


if __name__ == "__main__":
    main()
