"""Small networks like those of Frigate, Immich and BirdNET."""

from typing import Callable, NamedTuple

import numpy as np
from model import Model, Node


def detector(model: Model, picture: Node) -> Node:
    """Inverted residual blocks, and a head that sees two scales."""
    x = model.add("Swish", model.convolve(picture, 3, 16, 3, stride=2), opset=4)
    scales = []
    for inputs, outputs, stride in (16, 32, 2), (32, 32, 1), (32, 48, 2):
        y = model.add("Clamp", model.convolve(x, inputs, 2 * inputs, 1), min=0, max=6)
        y = model.convolve(y, 2 * inputs, 2 * inputs, 3, stride, depthwise=True)
        y = model.convolve(model.add("HSwish", y, opset=4), 2 * inputs, outputs, 1)
        x = model.add("Add", x, y) if stride == 1 else y
        scales.append(x)
    enlarged = model.add(
        "Interpolate", x, model.constant(np.array([2.0, 2.0])), model.numbers(2, 3), opset=11,
        mode="nearest", shape_calculation_mode="scales", nearest_mode="floor",
        coordinate_transformation_mode="asymmetric", antialias=False, pads_begin=[0] * 4,
        pads_end=[0] * 4, cube_coeff=-0.75)
    boxes = model.convolve(model.add("Concat", scales[1], enlarged, axis=1), 80, 24, 3)
    return model.add("Sigmoid", model.transpose(model.reshape(boxes, 1, 6, -1), 0, 2, 1))


def transformer(model: Model, tokens: Node) -> Node:
    """One encoder layer with four heads."""
    def normalize(x: Node) -> Node:
        return model.add("MVN", x, model.numbers(-1), opset=6, eps=1e-5, normalize_variance=True,
                         eps_mode="INSIDE_SQRT")

    x = normalize(tokens)
    query, key, value = (
        model.transpose(model.reshape(model.dense(x, 64, 64), 0, 0, 4, 16), 0, 2, 1, 3)
        for _ in range(3))
    scores = model.add("Multiply", model.product(query, key, True), model.constant(np.array(0.25)))
    heads = model.product(model.add("SoftMax", scores, axis=3), value)
    joined = model.reshape(model.transpose(heads, 0, 2, 1, 3), 0, 0, 64)
    x = model.add("Add", tokens, model.dense(joined, 64, 64))
    hidden = model.add("Gelu", model.dense(normalize(x), 64, 128),
                       opset=7, approximation_mode="ERF")
    return model.add("Add", x, model.dense(hidden, 128, 64))


def audio_classifier(model: Model, frames: Node) -> Node:
    """A spectrogram, convolutions with squeeze and excitation, and a score for each class."""
    spectrum = model.dense(frames, 128, 32)
    power = model.add("Add", model.add("Multiply", spectrum, spectrum),
                      model.constant(np.array(0.3)))
    x = model.reshape(model.add("Log", power), 1, 1, -1, 32)
    x = model.add("ReLU", model.convolve(x, 1, 16, 5))
    x = model.add("MaxPool", x, strides=[2, 2], kernel=[2, 2], pads_begin=[0, 0], pads_end=[0, 0],
                  rounding_type="floor", auto_pad="explicit")
    x = model.add("Swish", model.convolve(x, 16, 32, 3), opset=4)
    mean = model.add("ReduceMean", x, model.numbers(2, 3), keep_dims=True)
    x = model.add("Multiply", x, model.add("Sigmoid", model.convolve(mean, 32, 32, 1)))
    return model.dense(model.add("ReduceMax", x, model.numbers(2, 3), keep_dims=False), 32, 50)


class Network(NamedTuple):
    build: Callable[[Model, Node], Node]
    shapes: list[list[int]]  # A fixed model has the first, and a dynamic one takes both.


NETWORKS = [
    Network(detector, [[1, 3, 64, 64], [1, 3, 48, 80]]),
    Network(transformer, [[1, 24, 64], [1, 37, 64]]),
    Network(audio_classifier, [[1, 32, 128], [1, 46, 128]]),
]
