"""Builds the Cython kernels. Everything else about the package is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/deciban/kernels")

# Fused multiply-add would break the error-free sums, and make scores differ between machines.
FLAGS = ["/O2", "/fp:precise"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]

setup(
    ext_modules=cythonize(
        [
            Extension(
                f"deciban.kernels.{source.stem}",
                [source.as_posix()],
                include_dirs=[KERNELS.as_posix()],
                depends=[header.as_posix() for header in sorted(KERNELS.glob("*.h"))],
                extra_compile_args=FLAGS,
            )
            for source in sorted(KERNELS.glob("*.pyx"))
        ],
        include_path=["src"],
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
