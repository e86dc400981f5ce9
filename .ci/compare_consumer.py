"""Saves a model, has the C++ program in the argument project rows with it, and compares."""

import subprocess
import sys

import eigenpca
import numpy as np

random = np.random.default_rng(0)
X = random.normal(size=(300, 37)) * random.uniform(1, 9, size=37) + 100
model = eigenpca.fit(X, 5, scale=True, whiten=True)
model.save("model.pca")

rows = "\n".join(" ".join(map(repr, row)) for row in X.tolist())
scores = subprocess.check_output([sys.argv[1], "model.pca"], input=rows, text=True)
np.testing.assert_allclose(np.loadtxt(scores.splitlines()), model.project(X), rtol=0, atol=1e-9)
print(f"{sys.argv[1]} gives Python's scores")
