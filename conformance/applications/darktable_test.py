#!/usr/bin/python3
"""darktable-cli develops a raw photograph on the device and on the host, and the two must agree."""

import os
import pathlib
import re
import struct
import subprocess
import unittest

import cv2 as cv
import numpy as np

import report

WORK = pathlib.Path(os.environ["TEST_TMPDIR"])
HEIGHT, WIDTH = 192, 256

# Each module's version and packed parameters, as darktable 4.2 stores them.
EDITS = {
    "nlmeans": (2, struct.pack("<4f", 2, 50, 0.5, 1)),
    "hazeremoval": (1, struct.pack("<2f", 0.3, 0.2)),
    "sharpen": (1, struct.pack("<3f", 2, 1, 0.5)),
    "bilat": (3, struct.pack("<i4f", 1, 0.5, 0.5, 0.4, 0.5)),
    "soften": (1, struct.pack("<4f", 50, 100, 0.3, 30)),
    "velvia": (2, struct.pack("<2f", 40, 1)),
}


def raw_photograph() -> bytes:
    """A DNG file with a 12-bit Bayer mosaic of noisy coloured patches."""
    random = np.random.default_rng(1)
    scene = cv.resize(random.uniform(100, 2000, (6, 8, 3)), (WIDTH, HEIGHT))
    rows, columns = np.indices((HEIGHT, WIDTH))
    mosaic = scene[rows, columns, rows % 2 + columns % 2] + random.uniform(0, 60, rows.shape)
    heap = mosaic.astype("<u2").tobytes()
    header_bytes = 8
    byte, text, short, long, rational, signed_rational = 1, 2, 3, 4, 5, 10
    formats = {byte: "B", text: "B", short: "H", long: "I", rational: "I", signed_rational: "i"}
    identity = [part for value in np.eye(3, dtype=int).flat for part in (value, 1)]
    fields = [
        (254, long, [0]),  # NewSubfileType
        (256, long, [WIDTH]),  # ImageWidth
        (257, long, [HEIGHT]),  # ImageLength
        (258, short, [16]),  # BitsPerSample
        (259, short, [1]),  # Compression
        (262, short, [32803]),  # PhotometricInterpretation: a colour filter array
        (271, text, b"Cruller\0"),  # Make
        (272, text, b"Patches\0"),  # Model
        (273, long, [header_bytes]),  # StripOffsets
        (277, short, [1]),  # SamplesPerPixel
        (278, long, [HEIGHT]),  # RowsPerStrip
        (279, long, [len(heap)]),  # StripByteCounts
        (33421, short, [2, 2]),  # CFARepeatPatternDim
        (33422, byte, [0, 1, 1, 2]),  # CFAPattern
        (50706, byte, [1, 4, 0, 0]),  # DNGVersion
        (50717, long, [4095]),  # WhiteLevel
        (50721, signed_rational, identity),  # ColorMatrix1
        (50728, rational, [1] * 6),  # AsShotNeutral
        (50778, short, [21]),  # CalibrationIlluminant1: D65
    ]
    directory = struct.pack("<H", len(fields))
    for tag, kind, values in fields:
        data = struct.pack(f"<{len(values)}{formats[kind]}", *values)
        if len(data) > 4:
            data, heap = struct.pack("<I", header_bytes + len(heap)), heap + data
        count = len(values) // 2 if kind in (rational, signed_rational) else len(values)
        directory += struct.pack("<HHI4s", tag, kind, count, data)
    return struct.pack("<2sHI", b"II", 42, header_bytes + len(heap)) + heap + directory + bytes(4)


def sidecar(edits: dict[str, tuple[int, bytes]]) -> str:
    """An XMP file with these edits, to which darktable adds its defaults for a raw photograph."""
    history = "".join(
        f'<rdf:li darktable:num="{index}" darktable:operation="{name}" darktable:enabled="1"'
        f' darktable:modversion="{version}" darktable:params="{parameters.hex()}"'
        ' darktable:multi_name="" darktable:multi_priority="0"/>'
        for index, (name, (version, parameters)) in enumerate(edits.items())
    )
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/"
            darktable:xmp_version="4" darktable:auto_presets_applied="0"
            darktable:iop_order_version="2" darktable:history_end="{len(edits)}">
        <darktable:history><rdf:Seq>{history}</rdf:Seq></darktable:history>
        </rdf:Description></rdf:RDF></x:xmpmeta>"""


def develop(*flags: str) -> tuple[np.ndarray, str]:
    """The picture in units of full scale, and darktable's log."""
    output = WORK / "out.png"
    output.unlink(missing_ok=True)
    log = subprocess.check_output(
        ["darktable-cli", WORK / "in.dng", WORK / "edits.xmp", output, "--core", "-d", "perf"]
        + ["--conf", "plugins/imageio/format/png/bpp=16", *flags],
        text=True,
    )
    print(log)
    return cv.imread(str(output), cv.IMREAD_UNCHANGED) / 65535, log


class DarktableTest(unittest.TestCase):
    def check(self, edits: dict[str, tuple[int, bytes]], modules: set[str]) -> None:
        """`modules` are those that the log must show on the device, by the names that it uses."""
        (WORK / "in.dng").write_bytes(raw_photograph())
        (WORK / "edits.xmp").write_text(sidecar(edits))
        expected, _ = develop("--disable-opencl")
        picture, log = develop("--conf", "opencl=TRUE")
        self.assertEqual(modules - set(re.findall(r"processed `(.*)' on GPU", log)), set())
        self.assertGreater(report.dispatches(), len(modules))
        self.assertGreater(expected.std(), 0.05)
        error = np.abs(picture - expected)
        print("mean and greatest error:", error.mean(), error.max())
        self.assertLess(error.mean(), 0.001)
        self.assertLess(np.quantile(error, 0.99), 0.01)

    def test_defaults(self) -> None:
        self.check({}, {"demosaic", "exposure", "filmic rgb", "output color profile"})

    def test_edits(self) -> None:
        modules = {"astrophoto denoise", "haze removal", "local contrast"}
        self.check(EDITS, modules | {"sharpen", "soften", "velvia"})


unittest.main()
