"""A spam filter on made-up messages, with calibrated probabilities and its reasons."""

import numpy as np

import bayesfast as bf

PHRASES = {
    "spam": ["claim your free prize", "win cash now", "urgent offer ends today", "click this link"],
    "ham": ["see you at lunch", "running late sorry", "thanks for the notes", "call me after work"],
}
rng = np.random.default_rng(0)
labels = rng.choice(["ham", "spam"], 4000, p=[0.8, 0.2])
# A fifth of the phrases come from either kind. Words in a phrase go together, which makes naive Bayes overconfident.
messages = [
    ", ".join(rng.choice(PHRASES[label if rng.random() < 0.6 else rng.choice(list(PHRASES))]) for _ in range(3))
    for label in labels
]

spam_filter = bf.CalibratedClassifier(bf.TextClassifier()).fit(messages[:3000], labels[:3000])
for name, model in [("raw", spam_filter.estimator_), ("calibrated", spam_filter)]:
    report = bf.evaluate(model, messages[3000:], labels[3000:])
    print(f"{name:10}  log loss {report.log_loss:.3f}, calibration error {report.calibration_error:.3f}")

message = "URGENT offer: claim your free cash prize now, after lunch"
print(f"\n{message!r} is spam with probability {spam_filter.predict_proba([message])[0, 1]:.2f}, because of:")
for word, weight in spam_filter.explain([message], target="spam").top(0, 4):
    print(f"  {word:8} {weight:+.2f}")
