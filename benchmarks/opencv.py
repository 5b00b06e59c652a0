#!/usr/bin/env python3
"""Times OpenCV's UMat operations on 4K pictures, with the allocation of each result.

usage: benchmarks/opencv.py REPORT.json

The report is in Google Benchmark's format, for `compare`. A time is the median of seven batches,
which each end in a wait for the device. Each result is also checked against the host's.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2 as cv
import numpy as np

WIDTH, HEIGHT = 3840, 2160
BATCH_CALLS = 20
TURN = cv.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 20, 0.9)
SQUARE = np.ones((5, 5), np.uint8)

# Each takes a colour picture, a grey one and a grey one of floats.
Operation = Callable[[Any, Any, Any], Any]
OPERATIONS: dict[str, Operation] = {
    "add": lambda colour, grey, real: cv.add(colour, colour),
    "bilateral": lambda colour, grey, real: cv.bilateralFilter(grey, 5, 30, 3),
    "box_blur": lambda colour, grey, real: cv.blur(colour, (5, 5)),
    "canny": lambda colour, grey, real: cv.Canny(grey, 5, 15),
    "dilate": lambda colour, grey, real: cv.dilate(grey, SQUARE),
    "equalize": lambda colour, grey, real: cv.equalizeHist(grey),
    "exp": lambda colour, grey, real: cv.exp(real),
    "gaussian_blur": lambda colour, grey, real: cv.GaussianBlur(colour, (7, 7), 1.5),
    "median": lambda colour, grey, real: cv.medianBlur(grey, 3),
    "resize": lambda colour, grey, real: cv.resize(colour, (1600, 900)),
    "sobel": lambda colour, grey, real: cv.Sobel(grey, cv.CV_16S, 1, 0),
    "sum": lambda colour, grey, real: cv.sumElems(grey),
    "threshold": lambda colour, grey, real: cv.threshold(grey, 100, 255, cv.THRESH_BINARY)[1],
    "to_grey": lambda colour, grey, real: cv.cvtColor(colour, cv.COLOR_BGR2GRAY),
    "warp": lambda colour, grey, real: cv.warpAffine(colour, TURN, (WIDTH, HEIGHT)),
}


def make_pictures() -> list[Any]:
    coarse = np.random.default_rng(1).integers(0, 256, (54, 96, 3), np.uint8)
    colour = cv.resize(coarse, (WIDTH, HEIGHT), interpolation=cv.INTER_CUBIC)
    grey = cv.cvtColor(colour, cv.COLOR_BGR2GRAY)
    return [colour, grey, grey.astype(np.float32) / 255]


def agrees(got: Any, expected: Any) -> bool:
    """OpenCV's kernels round otherwise than its host code, so a few edges may move."""
    got = got.get() if isinstance(got, cv.UMat) else got
    return bool(np.isclose(got, expected, rtol=1e-4, atol=2).mean() > 0.98)


def microseconds_each(operation: Operation, inputs: list[Any]) -> float:
    start = time.perf_counter()
    for _ in range(BATCH_CALLS):
        operation(*inputs)
    cv.ocl.finish()
    return (time.perf_counter() - start) / BATCH_CALLS * 1e6


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if not cv.ocl.useOpenCL():
        sys.exit("OpenCV finds no OpenCL device.")
    on_host = make_pictures()
    on_device = [cv.UMat(picture) for picture in on_host]
    runs = []
    for name, operation in OPERATIONS.items():
        if not agrees(operation(*on_device), operation(*on_host)):
            sys.exit(f"The device's result of {name} is not the host's.")
        median = statistics.median(microseconds_each(operation, on_device) for _ in range(7))
        print(f"{name:16}{median:10.1f} us")
        case = f"opencv/{name}/{WIDTH * HEIGHT}"
        runs.append({"name": case, "run_type": "iteration", "real_time": median})
    with open(sys.argv[1], "w", encoding="utf-8") as report:
        json.dump({"benchmarks": runs}, report)


if __name__ == "__main__":
    main()
