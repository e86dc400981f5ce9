"""Wines of three cultivars, and the measurements that tell them apart. Writes biplot.png."""

import eigenpca
from sklearn.datasets import load_wine

wine = load_wine()
names = [name.replace("_", " ").removesuffix(" of diluted wines") for name in wine.feature_names]

# The measurements have different units, so each is scaled to variance 1.
model = eigenpca.fit(wine.data, 3, scale=True)
print(model.summary())

cultivars = [f"Cultivar {number + 1}" for number in wine.target]
ax = eigenpca.plot.biplot(model, wine.data, cultivars, feature_names=names)
ax.figure.set_size_inches(7, 5.4)
ax.figure.savefig("biplot.png", dpi=100)
