"""`save FOLDER` on one system, then `check FOLDER` on another: all that it saved opens whole."""

import pickle
import sys
from pathlib import Path

import eigenpca
import numpy as np

action, folder = sys.argv[1], Path(sys.argv[2])
X = np.random.default_rng(0).normal(size=(3000, 37)) * np.arange(1, 38) + 100
MODEL, TOTAL, PICKLE = folder / "模型.pca", folder / "сумма.pca", folder / "both.pickle"

if action == "save":
    folder.mkdir(exist_ok=True)
    model, total = eigenpca.fit(X, 5, scale=True, whiten=True), eigenpca.Accumulator().update(X)
    model.save(MODEL)
    total.save(TOTAL)
    PICKLE.write_bytes(pickle.dumps((model, total, model.components, model.project(X))))
else:
    *unpickled, components, scores = pickle.loads(PICKLE.read_bytes())
    for model, total in (unpickled, (eigenpca.load(MODEL), eigenpca.Accumulator.load(TOTAL))):
        np.testing.assert_array_equal(model.components, components)
        np.testing.assert_allclose(model.project(X), scores, rtol=0, atol=1e-9)
        twice = eigenpca.fit(np.vstack([X, X])).singular_values
        np.testing.assert_allclose(total.update(X).fit().singular_values, twice, rtol=2e-9)
    print(f"{sys.platform} opens the files in {folder.name}")
