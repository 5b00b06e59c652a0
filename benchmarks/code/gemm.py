#!/usr/bin/python3
"""Calls CLBlast's SGEMM at one size for its direct kernel, and at one for its tiled kernel."""

import ctypes
from ctypes import c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl
import pyopencl.array

ROW_MAJOR, NOT_TRANSPOSED = 101, 111

sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
for side in 64, 384:
    hosts = np.random.default_rng(1).random((3, side, side), np.float32)
    arrays = [cl.array.to_device(queue, host) for host in hosts]
    a, b, c = ((c_void_p(array.data.int_ptr), c_size_t(0), c_size_t(side)) for array in arrays)
    shape = ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, *[c_size_t(side)] * 3
    sgemm(*shape, c_float(1), *a, *b, c_float(2), *c, ctypes.byref(c_void_p(queue.int_ptr)), None)
    np.testing.assert_allclose(arrays[2].get(), hosts[0] @ hosts[1] + 2 * hosts[2], rtol=1e-5)
