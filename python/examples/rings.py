"""No line separates two rings, but one does after PCA of kernel features. Writes rings.png."""

import eigenpca
import matplotlib.pyplot as plt
from eigenpca.sklearn import PCA
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

X, is_inner = make_circles(600, factor=0.3, noise=0.05, random_state=0)
ring = ["inner" if inner else "outer" for inner in is_inner]

plain = make_pipeline("passthrough", PCA(2))
kernel = make_pipeline(Nystroem(gamma=4, n_components=100, random_state=0), PCA(2))

figure, panels = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
for ax, name, steps in zip(panels, ("PCA", "Kernel PCA"), (plain, kernel), strict=True):
    accuracy = cross_val_score(make_pipeline(steps, LogisticRegression()), X, is_inner).mean()
    print(f"{name}: a line gets {accuracy:.1%} right")
    features = steps.fit(X)[:-1].transform(X)
    eigenpca.plot.scores(steps[-1].model_, features, ring, ax=ax).set_title(name)
figure.savefig("rings.png")
