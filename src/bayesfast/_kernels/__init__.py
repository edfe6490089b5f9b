"""The compiled kernels, bound at import to the best instruction set that the processor runs.

Callers write `_kernels.scoring.X` at the point of use, so that `use` can rebind it.
"""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

from bayesfast._kernels.cpu import supported_isas

if TYPE_CHECKING:
    from bayesfast._kernels import ranking as ranking
    from bayesfast._kernels import scoring as scoring
    from bayesfast._kernels import sequences as sequences
    from bayesfast._kernels import summing as summing

_PER_ISA_MODULES = ("ranking", "scoring", "sequences", "summing")

available_isas = [name for name in supported_isas() if importlib.util.find_spec(f"{__name__}.scoring_{name}")]
isa: str


def use(name: str) -> None:
    """Bind the kernels of one instruction set. Models keep the kernels that they were fitted or loaded with."""
    if name not in available_isas:
        raise RuntimeError(
            f"BAYESFAST_ISA={name!r} cannot run on this processor and build. "
            f"Unset it, or choose from {', '.join(available_isas)}."
        )
    modules = {module: importlib.import_module(f"{__name__}.{module}_{name}") for module in _PER_ISA_MODULES}
    globals().update(modules, isa=name)


use(os.environ.get("BAYESFAST_ISA", "").strip().lower() or available_isas[-1])
