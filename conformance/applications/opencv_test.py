#!/usr/bin/python3
"""OpenCV's operations on UMat, each against the same call on the host's Mat."""

import unittest
from collections.abc import Callable

import cv2 as cv
import numpy as np

import report

Image = np.ndarray | cv.UMat
HEIGHT, WIDTH = 96, 128
SQUARE = np.ones((3, 3), np.uint8)
TURN = cv.getRotationMatrix2D((60, 40), 20, 0.9)
TILT = np.vstack([TURN, [0.001, 0.0005, 1]])


def picture(seed: int, channels: int) -> np.ndarray:
    """Smooth patches, so that a filter has edges to find and a small shift matters little."""
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 16, channels), np.uint8)
    return cv.resize(coarse, (WIDTH, HEIGHT), interpolation=cv.INTER_CUBIC)


GREY, OTHER, COLOUR = picture(1, 1), picture(2, 1), picture(3, 3)
REAL, OTHER_REAL = np.float32(GREY) / 255, np.float32(OTHER) / 255 + 0.5


class OpenCvTest(unittest.TestCase):
    def check(
        self, name: str, call: Callable[..., Image], *inputs: np.ndarray, error: float = 0
    ) -> None:
        """`error` bounds each element's difference from the host's."""
        with self.subTest(name):
            on_device = [cv.UMat(image) for image in inputs]
            cv.ocl.finish()
            before = report.dispatches()
            result = call(*on_device)
            cv.ocl.finish()
            self.assertGreater(report.dispatches(), before, "OpenCV fell back to the host")
            if isinstance(result, cv.UMat):
                result = result.get()
            np.testing.assert_allclose(result, call(*inputs), rtol=0, atol=error)

    def test_arithmetic(self) -> None:
        self.check("add", cv.add, GREY, OTHER)
        self.check("absdiff", cv.absdiff, GREY, OTHER)
        self.check("compare", lambda a, b: cv.compare(a, b, cv.CMP_GT), GREY, OTHER)
        self.check("weighted", lambda a, b: cv.addWeighted(a, 0.3, b, 0.6, 5), GREY, OTHER, error=1)
        self.check("divide", cv.divide, REAL, OTHER_REAL, error=1e-6)
        self.check("exp", cv.exp, REAL, error=1e-5)
        self.check("log", cv.log, OTHER_REAL, error=1e-5)
        self.check("magnitude", cv.magnitude, REAL, OTHER_REAL, error=1e-6)

    def test_reductions(self) -> None:
        self.check("sum", cv.sumElems, COLOUR)
        self.check("extremes", lambda a: cv.minMaxLoc(a)[:2], REAL)
        self.check("norm", lambda a, mask: cv.norm(a, cv.NORM_L2, mask), REAL, GREY, error=1e-3)
        self.check("histogram", lambda a: cv.calcHist([a], [0], None, [256], [0, 256]), GREY)
        self.check("integral", cv.integral, GREY)

    def test_matrices(self) -> None:
        self.check("transpose", cv.transpose, COLOUR)
        self.check("flip", lambda a: cv.flip(a, -1), COLOUR)
        factors = REAL, OTHER_REAL.T.copy(), REAL[:, :HEIGHT].copy()
        self.check("gemm", lambda a, b, c: cv.gemm(a, b, 2, c, 3), *factors, error=1e-3)
        self.check("dft", lambda a: cv.dft(a, flags=cv.DFT_COMPLEX_OUTPUT), REAL, error=1e-2)

    def test_colours(self) -> None:
        for name in "BGR2GRAY", "BGR2YCrCb", "BGR2HSV", "BGR2Lab":
            code = getattr(cv, "COLOR_" + name)
            self.check(name, lambda a: cv.cvtColor(a, code), COLOUR, error=1)
        self.check("threshold", lambda a: cv.threshold(a, 99, 255, cv.THRESH_BINARY)[1], GREY)
        self.check("equalize", cv.equalizeHist, GREY, error=1)
        self.check("clahe", cv.createCLAHE().apply, GREY, error=1)

    def test_filters(self) -> None:
        self.check("box", lambda a: cv.blur(a, (5, 5)), COLOUR, error=1)
        self.check("gaussian", lambda a: cv.GaussianBlur(a, (7, 7), 1.5), REAL, error=1e-5)
        self.check("median", lambda a: cv.medianBlur(a, 5), GREY)
        self.check("bilateral", lambda a: cv.bilateralFilter(a, 5, 30, 3), GREY, error=1)
        self.check("sobel", lambda a: cv.Sobel(a, cv.CV_32F, 1, 0), GREY)
        self.check("filter2d", lambda a: cv.filter2D(a, -1, REAL[:5, :5]), REAL, error=1e-4)
        self.check("erode", lambda a: cv.erode(a, SQUARE), GREY)
        self.check("harris", lambda a: cv.cornerHarris(a, 3, 3, 0.04), REAL, error=1e-6)
        self.check("canny", lambda a: cv.Canny(a, 60, 140), GREY)

    def test_geometry(self) -> None:
        size = (WIDTH, HEIGHT)
        self.check("resize", lambda a: cv.resize(a, (200, 150)), COLOUR, error=1)
        self.check("pyramid", cv.pyrDown, COLOUR, error=1)
        self.check("affine", lambda a: cv.warpAffine(a, TURN, size), REAL, error=0.04)
        self.check("perspective", lambda a: cv.warpPerspective(a, TILT, size), REAL, error=0.04)
        pair = REAL, REAL[:9, :9].copy()
        self.check("match", lambda a, b: cv.matchTemplate(a, b, cv.TM_CCORR), *pair, error=1e-4)


cv.ocl.Device.getDefault()  # Opens the simulator, and so its report.
unittest.main()
