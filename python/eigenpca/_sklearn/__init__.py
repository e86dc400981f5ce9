"""The parts of the estimators in `eigenpca.sklearn`."""
