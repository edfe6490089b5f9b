"""The classic problems of Bayesian decision theory, each in a line or two."""

import bayesfast as bf
from bayesfast.decision import conditional_risk, cost_threshold, posterior

stay, switch, _ = posterior([1 / 3] * 3, [1 / 2, 1, 0])
print(
    f"Three doors: you chose the first and the host opens the third. Staying wins {stay:.2f}, switching {switch:.2f}."
)

print(f"Long hair in the cinema: a woman with probability {posterior([0.5, 0.5], [0.04, 0.5])[1]:.2f}.")
print(f"Long hair in the men's queue: a man with probability {posterior([0.98, 0.02], [4 / 98, 1 / 2])[0]:.2f}.")

print(f"A prior of 0.8 outweighs likelihoods of 0.15 and 0.5: {posterior([0.8, 0.2], [0.15, 0.5]).round(3)}.")

print(
    "A positive test for a rare illness means illness with probability "
    f"{posterior([0.008, 0.992], [0.98, 0.03])[0]:.4f}."
)

rows = [[0, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 1, 1], [0, 0, 1], [1, 1, 0]]
model = bf.BernoulliNB(alpha=0).fit(rows, [0, 0, 0, 1, 1, 1, 1])
print(f"Naive Bayes on seven rows: P(1 | 0, 0, 1) = {model.predict_proba([[0, 0, 1]])[0, 1]:.4f}, which is 27/35.")

allow, block = conditional_risk([0.82, 0.18], [[0, 8], [1, 0]])
print(
    f"At an 18% chance of fraud, allowing risks {allow:.2f} and blocking {block:.2f}. "
    f"Block above {cost_threshold(1, 8):.3f}."
)
