"""The shapes of arrays and data frames. They are known by name, so that none of these libraries is imported."""

from collections.abc import Callable, Iterator
from typing import Any

from holdover.state import code
from holdover.state.classes import qualified_bases
from holdover.state.shapes import Form, Shape
from holdover.state.standard import buffer, wrapper

_TEXT_KINDS = "OUST"  # numpy's objects and strings


def shape_for(cls: type) -> Shape | None:
    for name, base in qualified_bases(cls).items():
        package, kind = name.partition(".")[0], name.rpartition(".")[2]
        if make := _SHAPES.get((package, kind)):
            return make(cls, base)
    return None


def _sliced(size: Callable[[Any], int], part: Callable[[Any, int, int], list[Any]]) -> Shape:
    """A sequence whose library can give any stretch of it as a list."""

    def chunks(values: object, first: int, width: int) -> Iterator[list[Any]]:
        for start in range(first, size(values), width):
            yield part(values, start, width)

    return Shape(Form.SEQUENCE, lambda values: part(values, 0, size(values)), size, chunks, mutable=True, program=True)


def _array(cls: type, ndarray: Any) -> Shape:
    def flat(values: object, span: slice) -> Any:
        return ndarray.view(values, ndarray).flat[span]

    def has_text(values: object) -> bool:
        return ndarray.dtype.__get__(values).kind in _TEXT_KINDS

    size = ndarray.size.__get__
    numbers = buffer(size, lambda values, span: bytes(flat(values, span).tobytes()))
    numbers.instead = (has_text, _sliced(size, lambda values, at, count: flat(values, slice(at, at + count)).tolist()))
    return numbers


def _number(cls: type, generic: Any) -> Shape:
    return Shape(Form.VALUE, generic.tobytes, read_data=lambda _: [])


def _frame(cls: type, _: type) -> Shape:
    """A pandas frame or series: its labels, and the arrays behind it."""

    def read(frame: object) -> list[object]:
        manager = object.__getattribute__(frame, "_mgr")
        cells = [*manager.axes, *(block.values for block in manager.blocks)] if all(map(len, manager.axes)) else []
        return [*cells, *filter(None, [object.__getattribute__(frame, "_attrs")])]

    shape = wrapper(cls, read)
    shape.library = True  # pandas may merge the arrays while it only reads them
    return shape


def _labels(cls: type, _: type) -> Shape:
    return _stored_in("_range", "_levels", "_codes", "_data")


def _column(cls: type, _: type) -> Shape:
    return _stored_in("_ndarray", "_data", "_mask", "_pa_array", "_left", "_right", "_sparse_values", "_dtype")


def _stored_in(*names: str) -> Shape:
    def read(obj: object) -> list[object]:
        stored = [name for name in names if type(getattr(type(obj), name, None)) is not property]
        if "_range" in stored and hasattr(obj, "_range"):
            stored = ["_range"]  # its `_data` is made when it is first asked for
        return [getattr(obj, name, None) for name in stored]

    return Shape(Form.VALUE, read)


def _categories(cls: type, _: type) -> Shape:
    return _stored_in("_categories")


def _arrow(cls: type, base: Any) -> Shape:
    return _sliced(base.__len__, lambda values, at, count: values.slice(at, count).to_pylist())


def _polars(cls: type, base: Any) -> Shape:
    as_list = base.rows if code.class_name(base) == "DataFrame" else base.to_list
    return _sliced(base.__len__, lambda values, at, count: as_list(base.slice(values, at, count)))


_SHAPES: dict[tuple[str, str], Callable[[type, Any], Shape]] = {
    ("numpy", "ndarray"): _array,
    ("numpy", "generic"): _number,
    ("pandas", "NDFrame"): _frame,
    ("pandas", "Index"): _labels,
    ("pandas", "ExtensionArray"): _column,
    ("pandas", "CategoricalDtype"): _categories,
    **{("pyarrow", kind): _arrow for kind in ("Array", "ChunkedArray", "Table", "RecordBatch")},
    **{("polars", kind): _polars for kind in ("DataFrame", "Series")},
}
