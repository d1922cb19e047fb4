"""Builds the Cython kernels. Everything else about the package is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/deciban/kernels")
# Cython's support for typed arrays is larger than most kernels. In a module of its own it is compiled once.
SHARED = "deciban.kernels._cython"

# Fused multiply-add would break the error-free sums, and make scores differ between machines.
FLAGS = ["/O2", "/fp:precise"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]
# CFLAGS come earlier on the compiler's command line, so they cannot override the flags above. These can.
EXTRA_FLAGS = os.environ.get("DECIBAN_CFLAGS", "").split()


def kernel(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [source.as_posix()],
        include_dirs=[KERNELS.as_posix()],
        depends=[header.as_posix() for header in sorted(KERNELS.glob("*.h"))],
        extra_compile_args=FLAGS + EXTRA_FLAGS,
        extra_link_args=EXTRA_FLAGS,
    )


setup(
    ext_modules=cythonize(
        [kernel(KERNELS / "_cython.c"), *map(kernel, sorted(KERNELS.rglob("*.pyx")))],
        shared_utility_qualified_name=SHARED,
        include_path=["src"],
        # Where workers are spawned and not forked, each would run this file again.
        nthreads=os.cpu_count() if sys.platform == "linux" and sys.version_info < (3, 14) else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
