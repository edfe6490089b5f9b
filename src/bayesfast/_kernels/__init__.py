"""The compiled kernels, bound at import to the best instruction set that the processor runs.

A vector module has one build for each instruction set, in files such as `score/quadratic.avx2.<tag>.so`. Importing
it gives a stand-in for the build in use. Callers import the module and write `quadratic.QuadraticScorer` at the
point of use, so that `use` can rebind it.
"""

import functools
import importlib
import importlib.machinery
import importlib.resources
import importlib.util
import os
import sys
from types import ModuleType

from bayesfast._kernels.simd.cpu import supported_isas


class StandIn(ModuleType):
    """A vector module, whose attributes are those of the build in use."""

    def __getattr__(self, name: str) -> object:
        value = getattr(load_build(self.__name__, isa), name)
        setattr(self, name, value)  # later lookups cost no more than in any module
        return value


def _find_builds() -> dict[str, dict[str, str]]:
    """The file of each build, by instruction set and then by the module's full name."""
    files: dict[str, dict[str, str]] = {}
    for folder in importlib.resources.files(__name__).iterdir():
        for file in folder.iterdir() if folder.is_dir() else ():
            module, _, rest = file.name.partition(".")
            build, dot, suffix = rest.partition(".")
            if dot + suffix == importlib.machinery.EXTENSION_SUFFIXES[0]:
                files.setdefault(build, {})[f"{__name__}.{folder.name}.{module}"] = str(file)
    return files


@functools.cache
def load_build(module: str, name: str) -> ModuleType:
    """Load one instruction set's build of a vector module. That instruction set must be the one in use.

    A build resolves its cimports once, as it loads. It does so through the stand-ins, which lead to builds for the
    same instruction set.
    """
    loader = importlib.machinery.ExtensionFileLoader(module, _BUILDS[name][module])
    build = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(module, loader, origin=loader.path))
    loader.exec_module(build)
    build.__file__ = loader.path
    return build


def use(name: str) -> None:
    """Bind the kernels of one instruction set. Scorers that exist keep theirs. No other thread may be using kernels."""
    global isa
    if name not in available_isas:
        raise RuntimeError(
            f"BAYESFAST_ISA={name!r} cannot run on this processor and build. "
            f"Unset it, or choose from {', '.join(available_isas)}."
        )
    isa = name
    for module in _BUILDS[name]:
        stand_in = sys.modules.setdefault(module, StandIn(module))
        vars(stand_in).clear()
        stand_in.__name__ = module
        package, _, attribute = module.rpartition(".")
        setattr(importlib.import_module(package), attribute, stand_in)
    # Loading them all here means that no two threads ever race to load one.
    for module in _BUILDS[name]:
        load_build(module, name)


_BUILDS = _find_builds()
available_isas = [name for name in supported_isas() if name in _BUILDS]
isa: str

use(os.environ.get("BAYESFAST_ISA", "").strip().lower() or available_isas[-1])
