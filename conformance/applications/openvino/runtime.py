"""Calls OpenVINO through its C interface, since conda-forge's libraries come without Python."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Shape(ctypes.Structure):
    _fields_ = [("rank", c_int64), ("dimensions", POINTER(c_int64))]


class Step(ctypes.Structure):
    _fields_ = [("status", c_int), ("real_time", c_int64), ("cpu_time", c_int64),
                ("layer", c_char_p), ("kernel", c_char_p), ("kind", c_char_p)]


class Steps(ctypes.Structure):
    _fields_ = [("steps", POINTER(Step)), ("count", c_size_t)]


class Runtime:
    def __init__(self, prefix: Path) -> None:
        self.library = ctypes.CDLL(str(min(prefix.glob("lib/libopenvino_c.so.*"))))
        self.library.ov_get_last_err_msg.restype = c_char_p
        self.core = self.make("core_create")

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, "ov_" + name)(*arguments) != 0:
            raise RuntimeError(f"{name}: {self.library.ov_get_last_err_msg()}")

    def make(self, name: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made


class Compiled:
    """A model with one input and one output, both of floats."""

    def __init__(self, runtime: Runtime, path: Path, device: str, **settings: str) -> None:
        self.runtime = runtime
        self.model = c_void_p()
        words = [word.encode() for setting in settings.items() for word in setting]
        runtime.call("core_compile_model_from_file", runtime.core, bytes(path), device.encode(),
                     c_size_t(len(words)), byref(self.model), *words)
        self.request = runtime.make("compiled_model_create_infer_request", self.model)

    def infer(self, data: NDArray[Any]) -> NDArray[Any]:
        call, make = self.runtime.call, self.runtime.make
        element_type = c_int()  # Its number differs between versions.
        call("port_get_element_type", make("compiled_model_input", self.model), byref(element_type))
        shape = Shape(data.ndim, (c_int64 * data.ndim)(*data.shape))
        tensor = make("tensor_create_from_host_ptr", element_type, shape,
                      c_void_p(data.ctypes.data))
        call("infer_request_set_input_tensor", self.request, tensor)
        call("infer_request_infer", self.request)
        output, count = make("infer_request_get_output_tensor", self.request), c_size_t()
        call("tensor_get_size", output, byref(count))
        return np.array(ctypes.cast(make("tensor_data", output), POINTER(c_float))[:count.value])

    def kernels(self) -> list[str]:
        """What the last inference ran, if the model was compiled with PERF_COUNT."""
        profile = Steps()
        self.runtime.call("infer_request_get_profiling_info", self.request, byref(profile))
        return [step.kernel.decode() for step in profile.steps[:profile.count] if step.status == 2]

    def is_from_cache(self) -> bool:
        answer = c_char_p()
        self.runtime.call("compiled_model_get_property", self.model, b"LOADED_FROM_CACHE",
                          byref(answer))
        return answer.value == b"YES"
