"""Run stubtest on the compiled modules. One stub stands for a kernel's builds for all instruction sets."""

import importlib
import sys
from pathlib import Path

from mypy import stubtest

from bayesfast import _kernels

names = [stub.stem for stub in Path(_kernels.__file__).parent.glob("*.pyi")]
modules = {
    name: getattr(_kernels, name, None) or importlib.import_module(f"{_kernels.__name__}.{name}") for name in names
}
for name, module in modules.items():
    sys.modules[f"{_kernels.__name__}.{name}"] = module
    for added_by_cython in ("__test__", "__pyx_capi__"):
        vars(module).pop(added_by_cython, None)
options = [
    "--mypy-config-file",
    "pyproject.toml",
    "--ignore-disjoint-bases",
    *(f"{_kernels.__name__}.{name}" for name in names),
]
sys.exit(stubtest.test_stubs(stubtest.parse_options(options)))
