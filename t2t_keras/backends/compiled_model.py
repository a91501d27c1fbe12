"""Runs a TFLite file through LiteRT's C API, directly on the memory of NumPy arrays.

LiteRT's Python classes either copy every input, or hold the GIL while they run. A KV cache must
stay in place between decoding steps, and each core must run its own steps.
"""

import ctypes
import functools
import importlib.util
import math
import mmap
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from t2t_keras.backends.process import native_logs_hidden

# These constants and structures are those of the headers in `litert/c/`, for LiteRT 2.4.
_CPU, _INTEGER, _MAX_RANK, _ALIGNMENT = 1, 2, 8, 64
_REGISTERED_ACCELERATORS, _MIN_LOG_SEVERITY, _ERROR = 24, 25, 3
_ELEMENT_TYPES = {np.dtype(np.float32): 1, np.dtype(np.int32): 2}
_OVERREAD_BYTES = 128  # XNNPACK's kernels may read this far past the end of a tensor.
_Handle, _Size = ctypes.c_void_p, ctypes.c_size_t
_KEEP_PAYLOAD = ctypes.CFUNCTYPE(None, _Handle)(lambda _: None)


class _EnvironmentOption(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_int64), ("type", ctypes.c_int64), ("value", ctypes.c_int64))


class _TensorType(ctypes.Structure):
    _fields_ = (
        ("element_type", ctypes.c_int),
        ("rank", ctypes.c_uint),
        ("dimensions", ctypes.c_int32 * _MAX_RANK),
        ("strides", ctypes.c_uint32 * _MAX_RANK),
    )


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> Any:
    """Returns an array of zeros that LiteRT can use as a tensor."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _ALIGNMENT + _OVERREAD_BYTES, np.uint8)
    start = -_address(memory) % _ALIGNMENT
    return np.ndarray(shape, dtype, memory, start)


def mapped_zeros(count: int) -> Any:
    """Returns aligned float32 zeros in pages that go back to the system when the array is freed."""
    # A shared mapping, the default, would let forked workers overwrite each other's tensors.
    memory = mmap.mmap(-1, 4 * count + _OVERREAD_BYTES, mmap.MAP_PRIVATE)
    return np.ndarray((count,), np.float32, memory)


class Model:
    """Maps a TFLite file, and opens the file of its packed weights. Both may then be deleted.

    XNNPACK runs on weights in its own layout. With `packed`, from `pack_weights`, all threads and
    processes share one copy of those, and none has to pack them first.
    """

    def __init__(self, path: Path, packed: Path | None = None) -> None:
        self.size = path.stat().st_size
        with native_logs_hidden():
            self.handle = _created("CreateModelFromFile", _environment(), os.fsencode(path))
        _destroy_with(self, Model=[self.handle])
        self.signatures = {x[0]: (n, x[1:]) for n, x in enumerate(_signatures(self.handle))}
        self.packed = None if packed is None else os.open(packed, os.O_RDONLY)
        if self.packed is not None:
            weakref.finalize(self, os.close, self.packed)


def pack_weights(path: Path, packed: Path) -> None:
    """Writes the weights of the TFLite file at `path` to `packed`, as XNNPACK lays them out."""
    model = Model(path)
    with packed.open("w+b") as file:
        _library().LiteRtDestroyCompiledModel(_compiled(model, 1, file.fileno()))


class CompiledModel:
    """Holds a model that is ready to run, for one thread at a time."""

    def __init__(self, model: Model, threads: int) -> None:
        self._model = model
        try:
            self._handle = _compiled(model, threads, model.packed)
        except RuntimeError:  # XNNPACK refuses weights that it packed for another processor.
            self._handle = _compiled(model, threads, None)
        _destroy_with(self, model, CompiledModel=[self._handle])

    def bind(self, signature: str, arrays: Mapping[str, Any]) -> Callable[[], None]:
        """Returns a call that runs `signature` on `arrays`, which hold its inputs and outputs.

        The arrays must come from `aligned_zeros` or `mapped_zeros`. LiteRT plans again whenever
        their shapes differ from those of the signature's last run.
        """
        number, sides = self._model.signatures[signature]
        inputs, outputs = ([_tensor_buffer(arrays[name]) for name in names] for names in sides)
        arguments = [self._handle, _Size(number)]
        for buffers in (inputs, outputs):
            arguments += [_Size(len(buffers)), (_Handle * len(buffers))(*buffers)]
        run = _library(ctypes.CDLL).LiteRtRunCompiledModel

        def call() -> None:
            if status := run(*arguments):
                raise RuntimeError(f"LiteRT could not run {signature}: status {status}")

        _destroy_with(call, self, arrays, TensorBuffer=inputs + outputs)
        return call


@functools.cache
def _library(kind: type[ctypes.CDLL] = ctypes.PyDLL) -> Any:
    """Opens the library in LiteRT's wheel, without importing the package's own extensions.

    Only a `CDLL` releases the GIL, which a brief call would then wait far longer to get back.
    """
    package = importlib.util.find_spec("ai_edge_litert")
    name = "libLiteRt.dylib" if sys.platform == "darwin" else "libLiteRt.so"
    return kind(str(Path(str(package and package.origin)).with_name(name)))


@functools.cache
def _environment() -> Any:
    settings = {_REGISTERED_ACCELERATORS: _CPU, _MIN_LOG_SEVERITY: _ERROR}
    options = [_EnvironmentOption(tag, _INTEGER, value) for tag, value in settings.items()]
    return _created(
        "CreateEnvironment", len(options), (_EnvironmentOption * len(options))(*options)
    )


def _compiled(model: Model, threads: int, packed: int | None) -> Any:
    settings = f"num_threads = {threads}\n"
    if packed is not None:  # XNNPACK closes the descriptor that it is given.
        settings += f"weight_cache_file_descriptor = {os.dup(packed)}\n"
    payload, options = settings.encode(), _created("CreateOptions")
    try:
        _call("SetOptionsHardwareAccelerators", options, _CPU)
        _call(
            "AddOpaqueOptions",
            options,
            _created("CreateOpaqueOptions", b"cpu_options", payload, _KEEP_PAYLOAD),
        )
        with native_logs_hidden():
            return _created("CreateCompiledModel", _environment(), model.handle, options)
    finally:
        _library().LiteRtDestroyOptions(options)


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"LiteRt{name}")(*arguments):
        raise RuntimeError(f"LiteRT's {name} failed with status {status}")


def _created(name: str, *arguments: Any, kind: Any = _Handle) -> Any:
    """Calls a function that returns its result through its last argument."""
    result = kind()
    _call(name, *arguments, ctypes.byref(result))
    return result


def _destroy_with(owner: object, *needed: object, **handles: list[Any]) -> None:
    """Frees the handles when `owner` is collected, and keeps `needed` alive until then."""

    def destroy(_: object) -> None:
        for kind, own in handles.items():
            for handle in own:
                getattr(_library(), f"LiteRtDestroy{kind}")(handle)

    # At exit nothing is freed, since a thread may still be running.
    weakref.finalize(owner, destroy, needed).atexit = False


def _signatures(model: Any) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields the name of each signature, and those of its inputs and its outputs in order."""

    def text(name: str, *arguments: Any) -> str:
        return str(_created(name, *arguments, kind=ctypes.c_char_p).value.decode())

    def names(signature: Any, side: str) -> list[str]:
        count = _created(f"GetNumSignature{side}s", signature, kind=_Size).value
        return [text(f"GetSignature{side}Name", signature, _Size(n)) for n in range(count)]

    for number in range(_created("GetNumModelSignatures", model, kind=_Size).value):
        signature = _created("GetModelSignature", model, _Size(number))
        yield (
            text("GetSignatureKey", signature),
            names(signature, "Input"),
            names(signature, "Output"),
        )


def _tensor_buffer(array: Any) -> Any:
    kind = _tensor_type(array.dtype, array.shape)
    memory = _Handle(_address(array)), _Size(array.nbytes)
    return _created("CreateTensorBufferFromHostMemory", kind, *memory, None)


@functools.lru_cache(64)  # The layers of a model share their shapes.
def _tensor_type(dtype: Any, shape: tuple[int, ...]) -> Any:
    return ctypes.byref(_TensorType(_ELEMENT_TYPES[dtype], len(shape), shape))


def _address(array: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(array))
