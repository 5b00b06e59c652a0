#!/usr/bin/python3
"""PyOpenCL's arrays and algorithms, against NumPy. PyOpenCL has no fall-back to the host."""

import gc
import unittest

import numpy as np
import pyopencl as cl
import pyopencl.algorithm
import pyopencl.array
import pyopencl.bitonic_sort
import pyopencl.clmath
import pyopencl.clrandom
import pyopencl.scan

COUNT = 10_007


def philox(counters: np.ndarray, key: tuple[int, int]) -> np.ndarray:
    """Philox4x32-10 of each row (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3")."""
    low, half = np.uint64(0xFFFFFFFF), np.uint64(32)
    a, b, c, d = counters.astype(np.uint64).T
    for step in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        key0 = np.uint64(key[0] + step * 0x9E3779B9) & low
        key1 = np.uint64(key[1] + step * 0xBB67AE85) & low
        a, b, c, d = second >> half ^ b ^ key0, second & low, first >> half ^ d ^ key1, first & low
    return np.stack([a, b, c, d], axis=1).astype(np.uint32)


class PyOpenClTest(unittest.TestCase):
    def setUp(self) -> None:
        # Only the queue holds the context.
        self.queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
        gc.collect()
        self.random = np.random.default_rng(1)

    def pair(self, dtype: type, count: int = COUNT) -> tuple[np.ndarray, cl.array.Array]:
        host = self.random.uniform(1, 100, count).astype(dtype)
        return host, cl.array.to_device(self.queue, host)

    def test_array_arithmetic(self) -> None:
        for dtype in np.int8, np.uint16, np.int32, np.int64, np.float32, np.float64:
            with self.subTest(dtype):
                (a, x), (b, y) = self.pair(dtype), self.pair(dtype)
                np.testing.assert_allclose((x * y + x).get(), a * b + a, rtol=1e-6)
                np.testing.assert_array_equal((x < y).get(), a < b)

    def test_complex_arrays(self) -> None:
        (a, x), (b, y) = self.pair(np.complex64), self.pair(np.complex64)
        np.testing.assert_allclose(((x + 2j) / (y - 1j)).get(), (a + 2j) / (b - 1j), rtol=1e-5)

    def test_mathematics(self) -> None:
        for name in "sin", "log", "sqrt", "tanh":
            for dtype, tolerance in (np.float32, 1e-6), (np.float64, 1e-14):
                with self.subTest(name, dtype=dtype):
                    a, x = self.pair(dtype)
                    result = getattr(cl.clmath, name)(x).get()
                    np.testing.assert_allclose(result, getattr(np, name)(a), rtol=tolerance)

    def test_slices_and_gathers(self) -> None:
        a, x = self.pair(np.float32)
        x[100:900].fill(7)
        a[100:900] = 7
        indices = self.random.permutation(COUNT).astype(np.int32)
        np.testing.assert_array_equal(x[cl.array.to_device(self.queue, indices)].get(), a[indices])

    def test_reductions(self) -> None:
        for dtype in np.int32, np.float64:
            with self.subTest(dtype):
                (a, x), (b, y) = self.pair(dtype), self.pair(dtype)
                np.testing.assert_allclose(cl.array.sum(x).get(), a.sum(), rtol=1e-12)
                np.testing.assert_allclose(cl.array.dot(x, y).get(), a @ b, rtol=1e-12)
                self.assertEqual(cl.array.max(x).get(), a.max())

    def test_scans(self) -> None:
        a, x = self.pair(np.int32)
        np.testing.assert_array_equal(cl.array.cumsum(x).get(), a.cumsum())
        kept, count, _ = cl.algorithm.copy_if(x, "ary[i] > 60")
        np.testing.assert_array_equal(kept.get()[: count.get()], a[a > 60])
        cl.scan.ExclusiveScanKernel(self.queue.context, np.int32, "a + b", "0")(x)
        np.testing.assert_array_equal(x.get(), a.cumsum() - a)

    def test_radix_sort(self) -> None:
        a, x = self.pair(np.int32)
        sort = cl.algorithm.RadixSort(self.queue.context, "int *keys", "keys[i]", ["keys"])
        (result,), _ = sort(x, key_bits=8)
        np.testing.assert_array_equal(result.get(), np.sort(a))

    def test_bitonic_sort(self) -> None:
        a, x = self.pair(np.float32, 2048)
        result, _ = cl.bitonic_sort.BitonicSort(self.queue.context)(x)
        np.testing.assert_array_equal(result.get(), np.sort(a))

    def test_philox_gives_the_hosts_bits(self) -> None:
        counters = self.random.integers(0, 1 << 32, (COUNT, 4), np.uint32)
        words = cl.array.to_device(self.queue, counters)
        source = """
            #include <pyopencl-random123/philox.cl>
            kernel void scramble(global philox4x32_ctr_t* words) {
              const philox4x32_key_t key = {{12345, 67890}};
              words[get_global_id(0)] = philox4x32(words[get_global_id(0)], key);
            }"""
        program = cl.Program(self.queue.context, source).build()
        program.scramble(self.queue, (COUNT,), None, words.data)
        np.testing.assert_array_equal(words.get(), philox(counters, (12345, 67890)))

    def test_random_distributions(self) -> None:
        for kind in cl.clrandom.PhiloxGenerator, cl.clrandom.ThreefryGenerator:
            with self.subTest(kind):
                generator = kind(self.queue.context, seed=1)
                uniform = generator.uniform(self.queue, COUNT, np.float32).get()
                np.testing.assert_allclose(np.sort(uniform), np.linspace(0, 1, COUNT), atol=0.02)
                normal = generator.normal(self.queue, COUNT, np.float64, mu=3, sigma=2).get()
                np.testing.assert_allclose([normal.mean(), normal.std()], [3, 2], atol=0.08)


unittest.main()
