"""The vectorising functions against the C library's."""

import ctypes
import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from llvmlite import ir
from scipy import special

from stratomics.kernels import vector_math
from stratomics.kernels.compiler.intrinsics import dot_products, emit_dot_products

POSITIVE = np.geomspace(1e-30, 1e7, 4001)
REAL = np.r_[np.linspace(-600, 600, 2001), np.linspace(-5, 5, 2001)]


@pytest.mark.parametrize(
    ("name", "reference", "values", "tolerance"),
    [
        ("log32", np.log, POSITIVE.astype(np.float32), 3e-7),
        ("rough_log2", np.log2, np.geomspace(1, 1e15, 4001, dtype=np.float32), 2e-5),
        ("log64", np.log, POSITIVE, 1e-12),
        ("log_gamma", special.gammaln, POSITIVE, 1e-8),
        ("exp_negative", np.exp, -np.abs(REAL), 1e-9),
        ("softplus", lambda x: np.logaddexp(0, x), REAL, 1e-9),
        ("logistic", special.expit, REAL, 1e-9),
    ],
)
def test_accuracy(name, reference, values, tolerance):
    function = getattr(vector_math, name)
    compiled = numba.njit(lambda x: function(x))
    found = [compiled(value) for value in values]
    np.testing.assert_allclose(found, reference(values.astype(float)), rtol=tolerance, atol=tolerance)


def test_dot_products():
    rng = np.random.default_rng(0)
    flags = rng.integers(2, size=(5, 256), dtype=np.uint8)
    table = rng.integers(-32_000, 32_000, size=(4, 256), dtype=np.int16)
    compiled = numba.njit(lambda f, i, t, k: dot_products(f, i, t, k, 64, 192))
    for rows, columns in (((4, 0, 2, 2), (3, 1, 0)), ((1,), (2,))):
        expected = flags[rows, 64:192].astype(int) @ table[columns, 64:192].T
        np.testing.assert_array_equal(compiled(flags, rows, table, columns), expected.ravel())


def portable_loop():
    """Four rows of flags against two of a table, as a processor without AVX2 gets them."""
    module, integer = ir.Module(), ir.IntType
    pointers = [integer(bits).as_pointer() for bits in (8, 8, 8, 8, 16, 16, 32)]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [*pointers, integer(64)]), "dot")
    builder, (*rows, out, end) = ir.IRBuilder(function.append_basic_block()), function.args
    for place, total in enumerate(emit_dot_products(builder, "", rows[:4], rows[4:], end.type(0), end)):
        builder.store(total, builder.gep(out, [end.type(place)]))
    builder.ret_void()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.parse_assembly(str(module))


def test_the_portable_loop_gives_the_same_sums():
    rng, found = np.random.default_rng(0), np.zeros(8, np.int32)
    flags = rng.integers(2, size=(4, 128), dtype=np.uint8)
    table = rng.integers(-32_000, 32_000, size=(2, 128), dtype=np.int16)
    loop = portable_loop()
    engine = llvm.create_mcjit_compiler(loop, llvm.Target.from_default_triple().create_target_machine())
    engine.finalize_object()
    dot = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 7, ctypes.c_int64)(engine.get_function_address("dot"))
    dot(*(row.ctypes.data for row in (*flags, *table, found)), 128)
    np.testing.assert_array_equal(found, (flags.astype(int) @ table.T).ravel())


def test_on_arm_every_product_is_a_widening_multiply_add():
    loop = portable_loop()
    try:
        machine = llvm.Target.from_triple("arm64-apple-darwin").create_target_machine(cpu="apple-m1")
    except RuntimeError:
        pytest.skip("this llvmlite cannot compile for ARM")
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(loop, passes)
    products = re.findall(r"^\s*(\w*(?:mul|mla)\w*)", machine.emit_assembly(loop), re.M)
    assert set(products) == {"smlal", "smlal2"}
