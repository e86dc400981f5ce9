"""Fewer features make a classifier faster. PCA is fitted on the training rows only."""

import time

import numpy as np
from eigenpca.sklearn import PCA
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

# Digits enlarged to 32 x 32, with a camera's noise: many pixels that say much the same.
digits = load_digits()
X = np.kron(digits.images, np.ones((4, 4))).reshape(len(digits.images), -1)
X += np.random.default_rng(0).normal(scale=2, size=X.shape)
X_train, X_test, y_train, y_test = train_test_split(X, digits.target, random_state=0)

for name, classifier in (
    (f"without PCA, {X.shape[1]} features", SVC()),
    ("with PCA, 30 features", make_pipeline(PCA(30), SVC())),
):
    start = time.perf_counter()
    accuracy = classifier.fit(X_train, y_train).score(X_test, y_test)
    print(f"{name}: {accuracy:.1%} right, in {time.perf_counter() - start:.2f} s")
