"""Assign reads from either strand to made-up genomes, streaming them from a compressed FASTQ file."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

import bayesfast as bf

rng = np.random.default_rng(0)
CODONS = [first + second + third for first in "ACGT" for second in "ACGT" for third in "ACGT"]
genomes = {
    name: "".join(rng.choice(CODONS, 40_000, p=rng.dirichlet(np.full(64, 2)))) for name in ("alpha", "beta", "gamma")
}

model = bf.MarkovClassifier(6, alphabet="dna", start="anywhere", smoothing="interpolated", both_strands=True)
model.fit([genome[:100_000] for genome in genomes.values()], list(genomes))

with tempfile.TemporaryDirectory() as folder:
    with gzip.open(path := Path(folder, "reads.fastq.gz"), "wt") as file:
        for name in rng.choice(list(genomes), 5000):
            start = rng.integers(100_000, 120_000 - 150)
            read = genomes[name][start : start + 150]
            read = read if rng.random() < 0.5 else read[::-1].translate(str.maketrans("ACGT", "TGCA"))
            file.write(f"@{name}\n{read}\n+\n{'I' * 150}\n")
    right = np.concatenate([model.predict(reads) == names for names, reads in bf.io.read_sequences(path)])

print(f"{right.mean():.1%} of {len(right)} held-out reads go to the right genome.")
own, foreign = model.score_samples([genomes["beta"][-3000:], "".join(rng.choice(list("ACGT"), 3000))])
print(f"Log-likelihood for each base: {own:.3f} for a known genome, and {foreign:.3f} for random bases.")
