"""Noise spreads over all components and digits over a few: keep those. Writes denoising.png."""

import eigenpca
import numpy as np
from sklearn.datasets import load_digits

clean = load_digits().data
noisy = clean + np.random.default_rng(0).normal(scale=4, size=clean.shape)

# The model never sees a clean digit, nor the digits that it will mend.
shown, training = slice(0, 300), slice(300, None)
model = eigenpca.fit(noisy[training], 16)
denoised = model.recover(model.project(noisy[shown]))

print(f"components: {model.n_components}")
for name, digits in (("noisy", noisy[shown]), ("denoised", denoised)):
    print(f"{name}: {np.sqrt(np.mean((digits - clean[shown]) ** 2)):.2f} rms error")

rows = np.vstack([clean[:10], noisy[:10], denoised[:10]])
labels = ["Clean", "Noisy", f"From {model.n_components}\ncomponents"]
ax = eigenpca.plot.images(rows, columns=10, row_labels=labels, limits=(0, 16), cmap="gray_r")
ax.figure.savefig("denoising.png")
