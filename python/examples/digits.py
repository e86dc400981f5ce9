"""Handwritten digits of 64 pixels, seen in two dimensions. Writes digits.png."""

import eigenpca
import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

X, digit = load_digits(return_X_y=True)

model = eigenpca.fit(X, variance=0.9)
print(model)
print(f"components that stand out from noise: {eigenpca.parallel_analysis(X)}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.8), layout="constrained")
eigenpca.plot.scree(model, variance=0.8, ax=left)
eigenpca.plot.scores(model, X, digit, ax=right)
figure.savefig("digits.png")
