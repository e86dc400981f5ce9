"""What skl2onnx calls to convert an estimator. Nothing imports this file before it does."""

# mypy: disable-error-code="import-untyped, import-not-found"

from typing import Any

import numpy as np
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    guess_numpy_type,
    guess_proto_type,
)
from skl2onnx.common.utils import check_input_and_output_numbers, check_input_and_output_types

from .affine import mean_parts


def set_output_shape(operator: Any) -> None:
    check_input_and_output_numbers(operator, input_count_range=1, output_count_range=1)
    check_input_and_output_types(operator, [FloatTensorType, DoubleTensorType, Int64TensorType])
    rows = operator.inputs[0]
    count = len(operator.raw_operator.components_)
    operator.outputs[0].type = _scores_type(rows)([rows.get_first_dimension(), count])


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Whitening is folded into the matrix, where a null component is a column of zeros."""
    affine = operator.raw_operator._affine()
    rows = operator.inputs[0]
    tensor = _scores_type(rows)()
    code, dtype = guess_proto_type(tensor), guess_numpy_type(tensor)

    def constant(name: str, values: Any) -> Any:
        name = scope.get_unique_variable_name(name)
        container.add_initializer(name, code, values.shape, np.ravel(values).astype(dtype))
        return name

    def node(kind: str, inputs: list[str], output: str | None = None, **attributes: Any) -> Any:
        output = output or scope.get_unique_variable_name(kind.lower())
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, inputs, output, name=name, **attributes)
        return output

    value = rows.full_name
    if isinstance(rows.type, Int64TensorType):
        value = node("Cast", [value], to=code)
    for part in () if affine.mean is None else mean_parts(affine.mean, dtype):
        value = node("Sub", [value, constant("mean", part)])
    matrix = constant("components", affine.components.T * affine.whitening())
    node("MatMul", [value, matrix], operator.outputs[0].full_name)


def _scores_type(rows: Any) -> Any:
    return DoubleTensorType if isinstance(rows.type, DoubleTensorType) else FloatTensorType
