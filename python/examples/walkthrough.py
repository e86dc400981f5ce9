"""PCA in two dimensions: find the axes, project on the first, recover. Writes walkthrough.png."""

import eigenpca
import matplotlib.pyplot as plt
import numpy as np

X = np.random.default_rng(1).multivariate_normal([4, 5], [[1.4, 0.9], [0.9, 1.0]], size=50)

model = eigenpca.fit(X)
print(model.summary())

line = model.truncate(1)
score = line.project(X[0])
print(f"the row {X[0].round(3)} has the score {score[0]:.3f}")
print(f"and is recovered as {line.recover(score).round(3)}")
print(f"variation lost: {line.error_ratio(X):.2%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
eigenpca.plot.axes(model, X, ax=left).set_title("The principal axes")
eigenpca.plot.projection(line, X, ax=right).set_title("Projection and recovery")
figure.savefig("walkthrough.png")
