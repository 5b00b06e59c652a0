#!/usr/bin/python3
"""openvino_test.py PREFIX [TEST...] checks the GPU plug-in there against the CPU plug-in."""

import itertools
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from model import Model
from networks import NETWORKS
from runtime import Compiled, Runtime

# The greatest error, as a part of the outputs' range. In int8 a value may round the other way.
BOUNDS = {"f32": 1e-4, "f16": 1e-2, "int8": 4e-2}


class OpenVino(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, network, precision, is_dynamic):
        model = Model(quantized=precision == "int8")
        shape = [a if a == b or not is_dynamic else -1 for a, b in zip(*network.shapes)]
        model.save(network.build(model, model.input(shape)), self.folder / "model.xml")
        return self.folder / "model.xml"

    def expect_same(self, path, on_device, shape, precision):
        data = np.random.default_rng(2).normal(size=shape).astype(np.float32)
        # The CPU plug-in's own integer kernels stray from the network's meaning by up to a tenth.
        wanted = Compiled(RUNTIME, path, "CPU", INFERENCE_PRECISION_HINT="f32",
                          LP_TRANSFORMS_MODE="NO").infer(data)
        error = np.abs(on_device.infer(data) - wanted).max() / np.ptp(wanted)
        self.assertLess(error, BOUNDS[precision])

    def check(self, network, precision, is_dynamic):
        path = self.write(network, precision, is_dynamic)
        on_device = Compiled(RUNTIME, path, "GPU", PERF_COUNT="YES",
                             INFERENCE_PRECISION_HINT="f16" if precision == "f16" else "f32")
        for shape in network.shapes[:1 + is_dynamic]:
            self.expect_same(path, on_device, shape, precision)
        print(self.id(), "ran", *on_device.kernels(), flush=True)

    def test_model_cache(self):
        path = self.write(NETWORKS[0], "f16", False)
        for is_stored in False, True:
            on_device = Compiled(RUNTIME, path, "GPU", CACHE_DIR=str(self.folder / "cache"))
            self.assertEqual(on_device.is_from_cache(), is_stored)
            self.expect_same(path, on_device, NETWORKS[0].shapes[0], "f16")


for case in itertools.product(NETWORKS, BOUNDS, (False, True)):
    name = f"test_{case[0].build.__name__}_{case[1]}_{'dynamic' if case[2] else 'fixed'}"
    setattr(OpenVino, name, lambda self, case=case: self.check(*case))

if __name__ == "__main__":
    RUNTIME = Runtime(Path(sys.argv.pop(1)))
    unittest.main()
