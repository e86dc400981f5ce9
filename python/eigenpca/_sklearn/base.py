"""What the three estimators share: reading rows, mapping them, pickling and export."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .. import _inputs
from .._inputs import Kind, Table, classify, digits
from .._inputs.labels import Expected
from .._model import Model
from . import array_api, packing, rows
from .affine import Affine

# The core maps rows faster than NumPy, but only a look at every component shows that none was
# edited. That look is repaid from this many rows a component, or stored cells a sparse column.
_CORE_ROWS = 32
_CORE_ENTRIES = 16


def _has_plain_transform(estimator: "Estimator") -> bool:
    return type(estimator).transform is Estimator.transform


class Estimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Goes before one of scikit-learn's classes, which has the constructor.

    The fitted attributes are writable copies of `model_`'s arrays, and they have the last word.
    """

    _COPIED: ClassVar[tuple[str, ...]] = ("components_", "singular_values_")
    """Each is the model's array of that name, without the underscore."""

    _ORDER: ClassVar[Literal["C", "F"]] = "C"
    """Of `components_` in memory."""

    _example: Any = np.empty(0)
    """An empty array of the fitted attributes' library and type."""

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X, dense or sparse."""
        self._require_fit()
        return array_api.result_for(X, self._scores(self._read(X, self._names, reset=False)[1]))

    def inverse_transform(self, X: Any) -> Any:
        """The rows that the scores X stand for."""
        self._require_fit()
        scores = X
        if not (isinstance(X, np.ndarray) and rows.is_plain(X)):
            scores = check_array(rows.prepared(X), input_name="X", **rows.READING)
        affine = self._affine()
        k, d = affine.components.shape
        if scores.shape[1] != k:
            raise ValueError(f"X has {scores.shape[1]} columns, but there are {k} components")
        dtype = _result_type(scores, affine)
        if len(scores) >= _CORE_ROWS * k and self._is_model(affine, dtype):
            result = self.model_.recover(scores, out=np.empty((len(scores), d), dtype))
        else:
            rows.refuse_non_finite(scores, ())
            result = affine.recover(scores, dtype)
        return array_api.result_for(X, result)

    # skl2onnx asks for these two before it looks a class up, so they must not speak for a subclass
    # that transforms in its own way.
    @available_if(_has_plain_transform)  # type: ignore[untyped-decorator]
    def onnx_shape_calculator(self) -> Callable[..., None]:
        """For skl2onnx."""
        from .onnx import set_output_shape

        self._require_fit()
        return set_output_shape

    @available_if(_has_plain_transform)  # type: ignore[untyped-decorator]
    def onnx_converter(self) -> Callable[..., None]:
        """For skl2onnx."""
        from .onnx import convert

        return convert

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.array_api_support = False  # it would promise every device
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The model, and only those attributes that it cannot give again."""
        state = dict(super().__getstate__())
        state.pop("_null", None)
        if (model := state.pop("model_", None)) is not None:
            unedited = [name for name in self._COPIED if self._is_copy(state.get(name), name)]
            for name in unedited:
                del state[name]
            is_float32 = array_api.to_numpy(self._example).dtype == np.float32
            state["_packed"] = packing.pack(model, is_float32=is_float32), unedited
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_packed" in state:
            packed, unedited = self.__dict__.pop("_packed")
            self.__dict__.update(self._attributes_of(packing.unpack(packed), unedited))
        elif "model_" in state:  # from release 0.1.0
            self._example = np.empty(0, np.asarray(self.components_).dtype)
            self.__dict__.update(self._attributes_of(self.model_, ()))

    # A copy has no need of packing, which takes time and rounds.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return twin

    def _check_parameters(self) -> None:
        if not get_config()["skip_parameter_validation"]:
            self._validate_params()

    def _require_fit(self) -> None:
        # scikit-learn's check builds the tags first, which takes as long as mapping a row.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _names(self) -> Sequence[str]:
        """Of the columns fitted so far."""
        model = getattr(self, "model_", None)
        return (model and model.feature_names) or ()

    def _prepared(self, X: Any, names: Expected) -> Any:
        """scikit-learn checks a frame's columns only against those of a frame, not an xarray's."""
        if classify(X) is Kind.FRAME and not hasattr(self, "feature_names_in_") and names():
            return digits.as_objects(np.asarray(_inputs.table("X", X, names=names).rows))
        return rows.prepared(X, names)

    def _read(
        self, given: Any, names: Expected, *, reset: bool, least_rows: int = 1
    ) -> tuple[Any, Any]:
        """The input before and after scikit-learn's validation: then an array, or CSR or CSC."""
        # That validation takes longer than mapping a few rows, and the commonest input needs none.
        if hasattr(self, "feature_names_in_"):
            if not reset and (X := rows.plain_cells(given, self.feature_names_in_)) is not None:
                return given, X
        elif rows.is_plain(given) and given.shape[0] >= least_rows:
            if reset:
                self.n_features_in_ = given.shape[1]
            if given.shape[1] == getattr(self, "n_features_in_", None):
                return given, given
        X = self._prepared(given, names)
        checks = {"accept_sparse": rows.SPARSE, "ensure_min_samples": least_rows, **rows.READING}
        return X, rows.with_all_digits(X, validate_data(self, X, reset=reset, **checks))

    def _read_to_fit(
        self, given: Any, sample_weight: Any = None, *, reset: bool = True, least_rows: int = 1
    ) -> tuple[Any, Table, NDArray[Any] | None]:
        """The rows as scikit-learn reads them and as the core does, and their weights."""
        known = () if reset else self._names()
        source, X = self._read(given, lambda: known, reset=reset, least_rows=least_rows)
        names = list(getattr(self, "feature_names_in_", known or rows.xarray_names(given)))
        weights = rows.checked_weights(sample_weight, X.shape[0])
        rows.refuse_empty_columns(X, weights, names)
        return X, rows.table(source, X, names), weights

    def _take_type(self, given: Any, is_float32: bool) -> None:
        empty = np.empty(0, np.float32 if is_float32 else np.float64)
        self._example = array_api.result_for(given, empty)

    def _attribute(self, values: NDArray[Any]) -> Any:
        """A writable copy, in the fitted library and type."""
        dtype = array_api.to_numpy(self._example).dtype
        return array_api.like(self._example, values.astype(dtype, order=self._ORDER))

    def _attributes_of(self, model: Model, names: Sequence[str]) -> dict[str, Any]:
        copies = {name: self._attribute(getattr(model, name[:-1])) for name in names}
        # The model takes too long to list its null components for each row that is mapped.
        null = np.flatnonzero(model.null_components).tolist()
        return {"_null": null, "model_": model, **copies}

    def _is_copy(self, value: Any, name: str) -> bool:
        return (
            type(value) is type(self._example)
            and value.dtype == self._example.dtype
            and _is_rounding(array_api.to_numpy(value), getattr(self.model_, name[:-1]))
        )

    def _affine(self) -> Affine:
        return Affine(array_api.to_numpy(self.components_), None, None)

    def _is_model(self, affine: Affine, dtype: Any) -> bool:
        """Whether the model maps as the attributes do, to the precision of that type."""
        model = getattr(self, "model_", None)
        return (
            model is not None
            and affine.components.dtype == dtype
            and _is_rounding(affine.components, model.components)
        )

    def _scores(self, X: Any) -> NDArray[Any]:
        affine = self._affine()
        k, d = affine.components.shape
        dtype = _result_type(X, affine)
        is_many = (
            len(X) >= _CORE_ROWS * k if isinstance(X, np.ndarray) else X.nnz >= _CORE_ENTRIES * d
        )
        scores: NDArray[Any]
        if is_many and self._is_model(affine, dtype):
            scores = self.model_.project(X, out=np.empty((X.shape[0], k), dtype))
        else:
            scores = affine.project(X, dtype)
            if k == 0 or not np.isfinite(scores).all():
                rows.refuse_non_finite(X, self._names())
        return scores


def _is_rounding(shown: NDArray[Any], held: NDArray[np.float64]) -> bool:
    return np.array_equal(shown, held.astype(shown.dtype, copy=False))


def _result_type(given: Any, affine: Affine) -> Any:
    return np.float32 if given.dtype == affine.components.dtype == np.float32 else np.float64
