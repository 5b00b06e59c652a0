"""Writes a network in OpenVINO's IR, with random weights."""

from pathlib import Path
from typing import Any, Sequence
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

Node = int
Shape = Sequence[int]  # -1 is a dimension that may change from one inference to the next.


def text_of(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class Model:
    """Each method adds a layer and returns its one output. OpenVINO infers the shapes."""

    def __init__(self, quantized: bool) -> None:
        self.quantized = quantized
        self.random = np.random.default_rng(1)
        self.net = ElementTree.Element("net", name="test", version="11")
        self.layers = ElementTree.SubElement(self.net, "layers")
        self.edges = ElementTree.SubElement(self.net, "edges")
        self.output_ports: list[int] = []
        self.weights = bytearray()

    def add(self, kind: str, *inputs: Node, opset: int = 1, **data: object) -> Node:
        node = len(self.output_ports)
        layer = ElementTree.SubElement(
            self.layers, "layer", id=str(node), name=f"{kind}{node}", type=kind,
            version=f"opset{opset}")
        ElementTree.SubElement(layer, "data", {name: text_of(data[name]) for name in data})
        ports = ElementTree.SubElement(layer, "input")
        for port, source in enumerate(inputs):
            ElementTree.SubElement(ports, "port", id=str(port))
            ElementTree.SubElement(self.edges, "edge", {
                "from-layer": str(source), "from-port": str(self.output_ports[source]),
                "to-layer": str(node), "to-port": str(port)})
        if kind != "Result":
            ports = ElementTree.SubElement(layer, "output")
            ElementTree.SubElement(ports, "port", id=str(len(inputs)), precision="FP32")
        self.output_ports.append(len(inputs))
        return node

    def input(self, shape: Shape) -> Node:
        return self.add("Parameter", element_type="f32", shape=list(shape))

    def constant(self, array: NDArray[Any]) -> Node:
        is_real = array.dtype.kind == "f"
        data = array.astype(np.float32 if is_real else np.int64).tobytes()
        self.weights += data
        return self.add("Const", element_type="f32" if is_real else "i64", shape=array.shape,
                        offset=len(self.weights) - len(data), size=len(data))

    def numbers(self, *values: int) -> Node:
        return self.constant(np.array(values))

    def quantize(self, node: Node, low: float, high: float, levels: int = 256) -> Node:
        """In a quantized model, rounds to eight bits as a calibrated network does."""
        if not self.quantized:
            return node
        bounds = [self.constant(np.array(bound)) for bound in (low, high, low, high)]
        return self.add("FakeQuantize", node, *bounds, levels=levels, auto_broadcast="numpy")

    def weight(self, shape: Shape, fan_in: int) -> Node:
        bound = (3 / fan_in) ** 0.5
        values = self.constant(self.random.uniform(-bound, bound, shape))
        return self.quantize(values, -bound, bound, 255)

    def bias(self, node: Node, shape: Shape) -> Node:
        return self.add("Add", node, self.constant(self.random.uniform(-0.3, 0.3, shape)))

    def convolve(self, node: Node, inputs: int, outputs: int, size: int, stride: int = 1,
                 depthwise: bool = False) -> Node:
        shape = [outputs, 1, 1, size, size] if depthwise else [outputs, inputs, size, size]
        weights = self.weight(shape, size * size * (1 if depthwise else inputs))
        node = self.add(
            "GroupConvolution" if depthwise else "Convolution", self.quantize(node, -4.0, 3.96875),
            weights, strides=[stride] * 2, dilations=[1, 1], pads_begin=[size // 2] * 2,
            pads_end=[size // 2] * 2, auto_pad="explicit")
        return self.bias(node, [1, outputs, 1, 1])

    def product(self, a: Node, b: Node, transpose: bool = False) -> Node:
        return self.add("MatMul", a, b, transpose_a=False, transpose_b=transpose)

    def dense(self, node: Node, inputs: int, outputs: int) -> Node:
        node = self.quantize(node, -4.0, 3.96875)
        weight = self.weight([outputs, inputs], inputs)
        return self.bias(self.product(node, weight, True), [outputs])

    def reshape(self, node: Node, *shape: int) -> Node:
        return self.add("Reshape", node, self.numbers(*shape), special_zero=True)

    def transpose(self, node: Node, *order: int) -> Node:
        return self.add("Transpose", node, self.numbers(*order))

    def save(self, output: Node, path: Path) -> None:
        self.add("Result", output)
        ElementTree.ElementTree(self.net).write(path)
        path.with_suffix(".bin").write_bytes(self.weights)
