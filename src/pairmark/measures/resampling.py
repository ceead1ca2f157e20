"""Bootstrap resamples as counts, drawn once and shared by every score that is measured on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pairmark.arrays import Ints
from pairmark.jit import kernel
from pairmark.randomness import generator

LANES = 128
"""Resamples that advance together in vector lanes. Lane 0 is always the data as it is."""

PER_BLOCK = LANES - 1


@dataclass(frozen=True)
class Resamples:
    """Each part of a partition is resampled by itself, by unit: a sample, a subject or a matched set."""

    parts: Ints
    units: Ints | None
    count: int
    seed: int

    @property
    def blocks(self) -> int:
        return max(1, -(-self.count // PER_BLOCK))

    def new_lanes(self, block: int) -> slice:
        """The lanes in use, less lane 0 in all but the first block."""
        return slice(min(block, 1), 1 + min(PER_BLOCK, self.count - block * PER_BLOCK))

    @cached_property
    def _numbered(self) -> tuple[Ints, Ints]:
        """Each sample's unit, numbered part by part, and where each part's units start."""
        owners = np.arange(len(self.parts)) if self.units is None else self.units
        keys, units = np.unique(self.parts * len(owners) + owners, return_inverse=True)
        return units, np.searchsorted(keys // len(owners), np.arange(self.parts.max() + 2))

    def counts(self, block: int) -> Ints:
        """Samples x LANES: how often each sample is in each resample of a block."""
        units, starts = self._numbered
        counts = np.zeros((starts[-1], LANES), np.uint8)
        counts[:, 0] = 1
        keys = generator(self.seed, "bootstrap", block).integers(2**64, size=LANES, dtype=np.uint64)
        _draw(counts, starts, keys[: self.new_lanes(block).stop])
        return counts[units]


@kernel
def _draw(counts: Ints, starts: Ints, keys: Ints) -> None:
    """Uses Steele, Lea and Flood's SplitMix64, which is several times faster than drawing from NumPy."""
    for lane in range(1, len(keys)):
        state = keys[lane]
        for part in range(len(starts) - 1):
            first, size = np.uint64(starts[part]), np.uint64(starts[part + 1] - starts[part])
            for _ in range(starts[part + 1] - starts[part]):
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                counts[first + (((bits >> np.uint64(24)) * size) >> np.uint64(40)), np.uint64(lane)] += 1


def _add_lanes(typing: Any, target: Any, target_row: Any, source: Any, source_row: Any) -> Any:
    """`target[target_row] += source[source_row]` as one vector operation, for C-ordered integer rows of LANES.

    A compiled loop would spend longer checking whether the two rows overlap than adding them.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = []
        for place in (0, 2):
            kind = signature.args[place]
            data = context.make_array(kind)(context, builder, arguments[place]).data
            vector = ir.VectorType(context.get_value_type(kind.dtype), LANES)
            row = builder.gep(data, [builder.mul(arguments[place + 1], arguments[place + 1].type(LANES))])
            pointers.append(builder.bitcast(row, vector.as_pointer()))
        total, added = (builder.load(pointer, align=1) for pointer in pointers)
        if added.type != total.type:
            added = builder.zext(added, total.type)
        builder.store(builder.add(total, added), pointers[0], align=1)
        return context.get_dummy_value()

    return types.void(target, types.intp, source, types.intp), generate


add_lanes: Any = intrinsic(_add_lanes)
