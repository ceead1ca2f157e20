"""The scan's inner loop: the weighted votes of every pair between a few features of one tile and another tile.

A tile is an array of sample couples x (TILE features x 2 samples). Keeping two samples side by side
lets one plain load broadcast a feature's ranks to every vector lane. The loop is written with Numba's
`intrinsic` in LLVM's portable vector types, because the sums must stay in registers, which the
automatic vectoriser does not manage. LLVM lowers it to AVX-512, AVX2 or NEON.

Ranks are non-negative, and a missing one is -1. It votes here as the lowest value, and the caller takes that back,
which needs only one sum for each feature.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import Signature
from numba.extending import intrinsic

from pairmark.arrays import Ints
from pairmark.jit import array_data

TILE = 32
LANES = 2 * TILE
STRIP = 4
"""The features of the left tile that one call takes."""
MISSING = -1
COUPLES_PER_BLOCK = 64
LARGEST_WEIGHT = (2**15 - 1) // COUPLES_PER_BLOCK
"""A lane adds one weight per couple, so a block cannot overflow 16 bits."""

Adder = Callable[[Ints, Ints, Ints, Ints, int, int, int, int], int]
_INT32 = ir.IntType(32)


def _lanes(indices: Iterable[int]) -> ir.Constant:
    listed = list(indices)
    return ir.Constant(ir.VectorType(_INT32, len(listed)), listed)


def _broadcast(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, TILE), None), value, _INT32(0))
    return builder.shuffle_vector(single, single, _lanes([0] * TILE))


def _larger(builder: ir.IRBuilder, one: ir.Value, other: ir.Value) -> ir.Value:
    return builder.select(builder.icmp_signed(">", one, other), one, other)


def _sum_couples(builder: ir.IRBuilder, totals: ir.Value) -> ir.Value:
    """Neighbouring lanes added, in 32 bits."""
    if totals.type.element.width == 32:
        return builder.add(*(builder.shuffle_vector(totals, totals, _lanes(range(n, LANES, 2))) for n in (0, 1)))
    # Shifts stay within a lane, and so cost far less than shuffles.
    couples, half = builder.bitcast(totals, ir.VectorType(_INT32, TILE)), _lanes([16] * TILE)
    return builder.add(builder.ashr(couples, half), builder.ashr(builder.shl(couples, half), half))


def _forbid_unrolling(module: ir.Module, back_edge: ir.Instruction) -> None:
    """Unrolled, the sums are regrouped and lose their masked adds, which costs a third of the speed."""
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, hint)
    back_edge.set_metadata("llvm.loop", loop)


def _signed(builder: ir.IRBuilder, weights: ir.Value, differences: ir.Value) -> ir.Value:
    """The weights times the signs of the differences, by AVX2's psignw."""
    register = ir.VectorType(ir.IntType(16), 16)
    sign = builder.module.declare_intrinsic("llvm.x86.avx2.psign.w", (), ir.FunctionType(register, [register] * 2))
    parts = [
        builder.call(sign, [builder.shuffle_vector(v, v, _lanes(range(n, n + 16))) for v in (weights, differences)])
        for n in range(0, LANES, 16)
    ]
    while len(parts) > 1:
        both = _lanes(range(2 * parts[0].type.count))
        parts = [builder.shuffle_vector(low, high, both) for low, high in zip(parts[::2], parts[1::2])]
    return parts[0]


def _emit(
    context: Any, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value], strict: bool
) -> ir.Value:
    left, right, weights, sums = array_data(context, builder, signature, arguments[:4])
    row, start, stop, total_weight = arguments[4:]
    rank = context.get_value_type(signature.args[0].dtype)
    vector, wide = ir.VectorType(rank, LANES), ir.VectorType(_INT32, TILE)
    zero, largest = ir.Constant(vector, None), ir.Constant(wide, None)
    # As many features at a time as leaves their sums in registers.
    processor = context.codegen().magic_tuple()[2].split(",")
    group = STRIP if "+avx512bw" in processor else 2
    # AVX2 has an instruction for a whole vote, which LLVM does not find by itself.
    has_sign = "+avx2" in processor and "+avx512bw" not in processor and rank.width == 16

    def address(base: ir.Value, kind: ir.Type, *terms: tuple[ir.Value, int]) -> ir.Value:
        for index, stride in terms:
            base = builder.gep(base, [builder.mul(index, index.type(stride))])
        return builder.bitcast(base, kind.as_pointer())

    def broadcast_couple(base: ir.Value, *terms: tuple[ir.Value, int]) -> ir.Value:
        couple = ir.IntType(2 * rank.width)
        return builder.bitcast(_broadcast(builder, builder.load(address(base, couple, *terms), align=2)), vector)

    totals = [cgutils.alloca_once(builder, vector) for _ in range(group)]  # type: ignore[no-untyped-call]
    for first in range(0, STRIP, group):
        features = [builder.add(row, row.type(first + n)) for n in range(group)]
        for total in totals:
            builder.store(zero, total)
        with cgutils.for_range(builder, stop, start=start) as inner:
            others = builder.load(address(right, vector, (inner.index, LANES)), align=2)
            weight = broadcast_couple(weights, (inner.index, 2))
            for feature, total in zip(features, totals):
                ranks = broadcast_couple(left, (inner.index, LANES), (feature, 2))
                if has_sign and not strict:
                    updated = builder.add(builder.load(total), _signed(builder, weight, builder.sub(ranks, others)))
                else:
                    above = builder.select(builder.icmp_signed(">", ranks, others), weight, zero)
                    updated = builder.add(builder.load(total), above)
                    if not strict:
                        below = builder.select(builder.icmp_signed("<", ranks, others), weight, zero)
                        updated = builder.sub(updated, below)
                builder.store(updated, total)
            body = builder.block
        _forbid_unrolling(builder.module, body.terminator)
        for feature, total in zip(features, totals):
            gained, target = _sum_couples(builder, builder.load(total)), address(sums, wide, (feature, TILE))
            if strict:
                gained = builder.sub(
                    builder.add(gained, gained), _broadcast(builder, builder.trunc(total_weight, _INT32))
                )
            gained = builder.add(builder.load(target, align=4), gained)
            builder.store(gained, target, align=4)
            largest = _larger(builder, largest, _larger(builder, gained, builder.neg(gained)))
    reduce = builder.module.declare_intrinsic(
        f"llvm.vector.reduce.smax.v{TILE}i32", (), ir.FunctionType(_INT32, [wide])
    )
    return builder.sext(builder.call(reduce, [largest]), row.type)


def _adder(strict: bool) -> Adder:
    @intrinsic
    def add(
        typing: Any, left: Any, right: Any, weights: Any, sums: Any, row: Any, start: Any, stop: Any, total: Any
    ) -> Any:
        def generate(
            context: Any, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
        ) -> ir.Value:
            return _emit(context, builder, signature, arguments, strict)

        return types.intp(left, right, weights, sums, *[types.intp] * 4), generate

    # Compiled code calls it without the typing context, which Numba's stubs do not express.
    return cast(Adder, add)


add_votes = _adder(strict=False)
"""Add to `sums[a, b]` the weighted votes on left[a] > right[b], for the strip from `row` and the couples `start` to
`stop`, whose weights add up to `total`. Returns the size of the strip's largest sum."""

add_strict_votes = _adder(strict=True)
"""The same where no two ranks are equal, in one comparison."""


def _fill_differences(typing: Any, sums: Any, values: Any, left: Any, right: Any) -> Any:
    """Set `sums[a, b]` to `values[left + a] - values[right + b]`, all in 32 bits."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        target, source = array_data(context, builder, signature, arguments[:2])
        row = ir.VectorType(_INT32, TILE).as_pointer()
        others = builder.load(builder.bitcast(builder.gep(source, [arguments[3]]), row), align=4)
        for place in range(TILE):
            own = _broadcast(builder, builder.load(builder.gep(builder.gep(source, [arguments[2]]), [_INT32(place)])))
            builder.store(builder.sub(own, others), builder.gep(builder.bitcast(target, row), [_INT32(place)]), align=4)
        return context.get_dummy_value()

    return types.void(sums, values, types.intp, types.intp), generate


fill_differences: Any = intrinsic(_fill_differences)
