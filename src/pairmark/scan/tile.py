"""The scan's inner loop: the weighted votes of every pair between two tiles of features.

A tile is an array of sample couples x (TILE features x 2 samples). Keeping two samples side by side
lets one plain load broadcast a feature's ranks to every vector lane. The loop is written with Numba's
`intrinsic` in LLVM's portable vector types, because the sums must stay in registers, which the
automatic vectoriser does not manage. LLVM lowers it to AVX-512, AVX2 or NEON.

Ranks are non-negative, and a missing one is the type's minimum: the lowest value when compared as
signed, the highest as unsigned. So (a > b, signed) - (a < b, unsigned) is the vote, and is 0 whenever
either is missing.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import Signature
from numba.extending import intrinsic

from pairmark.arrays import Ints

TILE = 32
LANES = 2 * TILE
COUPLES_PER_BLOCK = 64
LARGEST_WEIGHT = (2**15 - 1) // COUPLES_PER_BLOCK
"""A lane adds one weight per couple, so a block cannot overflow 16 bits."""

Adder = Callable[[Ints, Ints, Ints, Ints, int, int], None]
_INT32 = ir.IntType(32)


def _lanes(indices: Iterable[int]) -> ir.Constant:
    listed = list(indices)
    return ir.Constant(ir.VectorType(_INT32, len(listed)), listed)


def _forbid_unrolling(module: ir.Module, back_edge: ir.Instruction) -> None:
    """Unrolled, the sums are regrouped and lose their masked adds, which costs a third of the speed."""
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, hint)
    back_edge.set_metadata("llvm.loop", loop)


def _emit(
    context: Any, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value], strict: bool
) -> None:
    left, right, weights, sums = (
        context.make_array(kind)(context, builder, value).data for kind, value in zip(signature.args, arguments[:4])
    )
    start, stop = arguments[4:]
    rank = context.get_value_type(signature.args[0].dtype)
    vector, wide = ir.VectorType(rank, LANES), ir.VectorType(_INT32, TILE)
    zero = ir.Constant(vector, None)
    # As many features at a time as leaves their sums in registers.
    group = 4 if "+avx512bw" in context.codegen().magic_tuple()[2] else 2

    def address(base: ir.Value, kind: ir.Type, *terms: tuple[ir.Value, int]) -> ir.Value:
        for index, stride in terms:
            base = builder.gep(base, [builder.mul(index, index.type(stride))])
        return builder.bitcast(base, kind.as_pointer())

    def broadcast_couple(base: ir.Value, *terms: tuple[ir.Value, int]) -> ir.Value:
        couple = ir.IntType(2 * rank.width)
        value = builder.load(address(base, couple, *terms), align=2)
        single = builder.insert_element(ir.Constant(ir.VectorType(couple, TILE), None), value, _INT32(0))
        return builder.bitcast(builder.shuffle_vector(single, single, _lanes([0] * TILE)), vector)

    totals = [cgutils.alloca_once(builder, vector) for _ in range(group)]  # type: ignore[no-untyped-call]
    with cgutils.for_range(builder, start.type(TILE // group)) as outer:
        features = [builder.add(builder.mul(outer.index, start.type(group)), start.type(n)) for n in range(group)]
        for total in totals:
            builder.store(zero, total)
        with cgutils.for_range(builder, stop, start=start) as inner:
            others = builder.load(address(right, vector, (inner.index, LANES)), align=2)
            weight = broadcast_couple(weights, (inner.index, 2))
            for feature, total in zip(features, totals):
                ranks = broadcast_couple(left, (inner.index, LANES), (feature, 2))
                above = builder.select(builder.icmp_signed(">", ranks, others), weight, zero)
                updated = builder.add(builder.load(total), above)
                if not strict:
                    below = builder.select(builder.icmp_unsigned("<", ranks, others), weight, zero)
                    updated = builder.sub(updated, below)
                builder.store(updated, total)
            body = builder.block
        _forbid_unrolling(builder.module, body.terminator)
        for feature, total in zip(features, totals):
            both = builder.load(total)
            halves = [builder.shuffle_vector(both, both, _lanes(range(side, LANES, 2))) for side in (0, 1)]
            gained = builder.add(*(builder.sext(half, wide) if rank.width < 32 else half for half in halves))
            target = address(sums, wide, (feature, TILE))
            gained = builder.add(gained, gained) if strict else gained
            builder.store(builder.add(builder.load(target, align=4), gained), target, align=4)


def _adder(strict: bool) -> Adder:
    @intrinsic
    def add(typing: Any, left: Any, right: Any, weights: Any, sums: Any, start: Any, stop: Any) -> Any:
        def generate(
            context: Any, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
        ) -> ir.Value:
            _emit(context, builder, signature, arguments, strict)
            return context.get_dummy_value()

        return types.void(left, right, weights, sums, types.intp, types.intp), generate

    # Compiled code calls it without the typing context, which Numba's stubs do not express.
    return cast(Adder, add)


add_votes = _adder(strict=False)
"""Add to `sums[a, b]` the weighted votes on left[a] > right[b] of the couples `start` to `stop`."""

add_strict_votes = _adder(strict=True)
"""The same for samples without ties or gaps, in one comparison. The caller subtracts their weights."""
