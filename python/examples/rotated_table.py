"""From a CSV with ids and gaps to a rotated table. Writes wines.csv and rotated_table.png."""

import eigenpca
import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

# A file as it might come: the UCI wine data, with one cell in thirty missing.
complete = load_wine(as_frame=True).data.rename(lambda row: f"wine {row + 1}")
gaps = np.random.default_rng(0).random(complete.shape) < 1 / 30
complete.mask(gaps).to_csv("wines.csv", index_label="id")

wines = pd.read_csv("wines.csv", index_col="id")
found = eigenpca.cross_validate(wines.dropna(), 8, scale=True)
filled = eigenpca.impute(wines, found.n_components, scale=True)
model = eigenpca.fit(filled, found.n_components, scale=True)
print(model.summary())

rotated = model.rotate("varimax")
print(rotated.to_frame().round(2))
print(model.diagnose(filled, 0.01, "training").query("t2_outlier or q_outlier"))
eigenpca.plot.loadings(rotated).figure.savefig("rotated_table.png", dpi=100)
