"""A model for whisper.cpp with seeded random weights. It turns any sound into a list of numbers."""

import math
import random
import struct
from typing import Iterator, NamedTuple

VOCABULARY, WORDS, MEL_BANDS, FREQUENCIES = 51864, 50256, 80, 201
Tensor = tuple[str, tuple[int, ...]]  # The shape has the innermost dimension first.


class Sizes(NamedTuple):
    width: int
    layers: int
    audio_positions: int
    text_positions: int


SIZES = {"base": Sizes(512, 6, 1500, 448), "toy": Sizes(64, 1, 32, 24)}


def layer(name: str, *shape: int) -> list[Tensor]:
    bias = (1, shape[-1]) if len(shape) == 3 else shape[-1:]
    return [(f"{name}.weight", shape), (f"{name}.bias", bias)][: 1 if name.endswith("key") else 2]


def tensors(sizes: Sizes) -> Iterator[Tensor]:
    width = sizes.width
    yield "encoder.positional_embedding", (width, sizes.audio_positions)
    yield "decoder.positional_embedding", (width, sizes.text_positions)
    yield "decoder.token_embedding.weight", (width, VOCABULARY)
    yield from layer("encoder.conv1", 3, MEL_BANDS, width) + layer("encoder.conv2", 3, width, width)
    yield from layer("encoder.ln_post", width) + layer("decoder.ln", width)
    for half, attentions in (("encoder", ["attn"]), ("decoder", ["attn", "cross_attn"])):
        for block in (f"{half}.blocks.{number}" for number in range(sizes.layers)):
            yield from layer(f"{block}.mlp_ln", width)
            yield from layer(f"{block}.mlp.0", width, 4 * width)
            yield from layer(f"{block}.mlp.2", 4 * width, width)
            for attention in attentions:
                yield from layer(f"{block}.{attention}_ln", width)
                for part in ("query", "key", "value", "out"):
                    yield from layer(f"{block}.{attention}.{part}", width, width)


def noise(name: str, count: int, form: str, mean: float, spread: float) -> bytes:
    """Repeats after a prime number of values, so that the rows of a matrix differ."""
    generator, period = random.Random(name), min(count, 65521)
    numbers = [generator.gauss(mean, spread) for _ in range(period)]
    values = struct.pack(f"<{period}{form}", *numbers)
    return (values * math.ceil(count / period))[: count * struct.calcsize(form)]


def tensor_bytes(name: str, shape: tuple[int, ...]) -> bytes:
    count, is_half = math.prod(shape), name.endswith("weight") and len(shape) > 1
    if "token_embedding" in name:
        # The special tokens score 0, so that the text never ends early.
        data = noise(name, shape[0] * WORDS, "e", 0, shape[0] ** -0.5).ljust(2 * count, b"\0")
    elif is_half:
        data = noise(name, count, "e", 0, math.prod(shape[:-1]) ** -0.5)
    elif name.endswith("weight"):
        # A large last factor lets one word stand out.
        data = noise(name, count, "f", 8 if name == "decoder.ln.weight" else 1, 0.1)
    else:
        data = noise(name, count, "f", 0, 0.1 if name.endswith("bias") else 1)
    head = struct.pack(f"<{3 + len(shape)}i", len(shape), len(name), is_half, *shape)
    return head + name.encode() + data


def model_of(sizes: Sizes) -> bytes:
    half = (sizes.width, sizes.width // 64, sizes.layers)
    head = (VOCABULARY, sizes.audio_positions, *half, sizes.text_positions, *half, MEL_BANDS, 1)
    parts = [b"lmgg", struct.pack("<13i", *head, MEL_BANDS, FREQUENCIES)]
    parts += [noise("filters", MEL_BANDS * FREQUENCIES, "f", 0.01, 0.001), struct.pack("<i", WORDS)]
    # whisper.cpp looks up the token of a space.
    words = [" ", *(f" {number}" for number in range(1, WORDS))]
    parts += [struct.pack("<I", len(word)) + word.encode() for word in words]
    return b"".join(parts + [tensor_bytes(*tensor) for tensor in tensors(sizes)])
