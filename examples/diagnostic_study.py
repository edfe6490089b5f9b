"""A made-up diagnostic study: compare markers, save a rule with a guaranteed sensitivity, and use it in the clinic."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bayesfast as bf

N_PATIENTS = 5000

rng = np.random.default_rng(0)
is_ill = rng.random(N_PATIENTS) < 0.2
patients = pd.DataFrame(
    {
        "patient": [f"P{number:04}" for number in range(N_PATIENTS)],
        "age": rng.normal(55 + 8 * is_ill, 12).round(),
        "smoking": np.where(rng.random(N_PATIENTS) < 0.2 + 0.2 * is_ill, "smoker", "non-smoker"),
        "old_marker": rng.lognormal(3 + 0.7 * is_ill, 0.7).round(1),
        "new_marker": rng.lognormal(1 + 1.3 * is_ill, 0.8).round(2),
        "scan_mm": np.where(rng.random(N_PATIENTS) < 0.3, np.nan, rng.normal(10 + 3 * is_ill, 2.5).round(1)),
        "diagnosis": np.where(is_ill, "ill", "well"),
    }
)
study, validation, clinic = patients[:2500], patients[2500:4000], patients[4000:].drop(columns="diagnosis")

print("Each marker alone, with 95% intervals. Cut-offs come from the study, and their rates from other patients.")
for marker in ("old_marker", "new_marker"):
    area = bf.metrics.auc_interval(study["diagnosis"], study[marker], pos_label="ill")
    cut_off = bf.metrics.sweep(study["diagnosis"], study[marker], pos_label="ill").youden().threshold
    sweep = bf.metrics.sweep(validation["diagnosis"], validation[marker], pos_label="ill")
    point = sweep.at_threshold(cut_off)
    intervals = sweep.intervals(point)
    tpr, fpr = intervals["tpr"], intervals["fpr"]
    print(
        f"  {marker}: AUC {area.auc:.3f} ({area.low:.3f} to {area.high:.3f}). From {cut_off:g} up, "
        f"sensitivity {point.tpr:.0%} ({tpr.low:.0%} to {tpr.high:.0%}), "
        f"specificity {1 - point.fpr:.0%} ({1 - fpr.high:.0%} to {1 - fpr.low:.0%})"
    )
gain = bf.metrics.compare_auc(study["diagnosis"], study["new_marker"], study["old_marker"], pos_label="ill")
print(
    f"  The new one's AUC is higher by {gain.difference:.3f} ({gain.low:.3f} to {gain.high:.3f}), p = {gain.pvalue:.1g}"
)

panel = bf.NaiveBayes({"patient": "ignore", "old_marker": "lognormal", "new_marker": "lognormal"})
rule = bf.NeymanPearsonClassifier(panel, min_tpr=0.95, confidence=0.95, pos_label="ill")
rule.fit(study.drop(columns="diagnosis"), study["diagnosis"])
print("\nAll the columns together, set to find at least 95% of the ill, on the other patients:\n")
print(bf.evaluate(rule, validation, validation["diagnosis"]))

with tempfile.TemporaryDirectory() as folder:
    bf.save(rule, Path(folder) / "rule.bayesfast")
    rule = bf.load(Path(folder) / "rule.bayesfast")

referred = clinic[rule.predict(clinic) == "ill"]
print(f"\nIn the clinic, the loaded rule refers {len(referred)} of {len(clinic):,} patients. The first three, and why:")
for patient, reasons in zip(referred["patient"][:3], rule.explain(referred[:3]).reasons(3), strict=True):
    print(f"  {patient}:", ", ".join(f"{name} = {value} ({weight:+.1f})" for name, value, weight in reasons))
print("Columns that differ from the study's:", bf.drift(rule, clinic).flagged or "none")

print("\nThe laboratory changes its assay, and the new marker reads half as high. The guarantee no longer holds:\n")
print(bf.drift(rule, clinic.assign(new_marker=clinic["new_marker"] / 2)))
