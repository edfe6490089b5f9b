"""Run stubtest on the compiled modules. One stub stands for a module's builds for all instruction sets."""

import importlib
import sys
from pathlib import Path

from mypy import stubtest

from bayesfast import _kernels

sources = sorted(Path("src/bayesfast/_kernels").glob("*/*.pyx"))
if missing := [str(source) for source in sources if not source.with_suffix(".pyi").exists()]:
    sys.exit(f"These modules have no stub: {', '.join(missing)}")

names = [f"{_kernels.__name__}.{source.parent.name}.{source.stem}" for source in sources]
modules = [importlib.import_module(name) for name in names]
for name, module in zip(names, modules, strict=True):
    # stubtest must see the build itself, since a stand-in lists only the names that have been used.
    build = _kernels.load_build(name, _kernels.isa) if isinstance(module, _kernels.StandIn) else module
    sys.modules[name] = build
    for added_by_cython in ("__test__", "__pyx_capi__"):
        vars(build).pop(added_by_cython, None)
options = ["--mypy-config-file", "pyproject.toml", "--ignore-disjoint-bases", *names]
sys.exit(stubtest.test_stubs(stubtest.parse_options(options)))
