"""Run stubtest on the compiled modules. One stub stands for a kernel's builds for all instruction sets."""

import sys
from pathlib import Path

from mypy import stubtest

from bayesfast import _kernels

names = [stub.stem for stub in Path(_kernels.__file__).parent.glob("*.pyi")]
for name in names:
    if hasattr(_kernels, name):
        sys.modules[f"{_kernels.__name__}.{name}"] = getattr(_kernels, name)
options = [
    "--mypy-config-file",
    "pyproject.toml",
    "--ignore-disjoint-bases",
    *(f"{_kernels.__name__}.{name}" for name in names),
]
sys.exit(stubtest.test_stubs(stubtest.parse_options(options)))
