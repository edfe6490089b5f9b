"""Each instruction set's builds stay together, and `use` switches all of them."""

import pkgutil
import sys

import numpy as np
import pytest

import bayesfast
from bayesfast import _kernels
from bayesfast._kernels.score import linear_diagonal, scorer
from bayesfast._kernels.score.output_plan import OutputPlan


def stand_ins():
    return {name: module for name, module in sys.modules.items() if isinstance(module, _kernels.StandIn)}


def test_use_rebinds_every_vector_module(isa):
    assert scorer in stand_ins().values()
    for module in stand_ins().values():
        assert f".{isa}." in module.__file__


def test_scorers_inherit_from_their_own_instruction_sets_base(isa):
    values = [value for name in stand_ins() for value in vars(_kernels.load_build(name, isa)).values()]
    scorers = [value for value in values if isinstance(value, type) and value.__name__.endswith("Scorer")]
    assert linear_diagonal.TermScorer in scorers
    assert all(issubclass(each, _kernels.load_build(scorer.__name__, isa).Scorer) for each in scorers)


def test_a_scorer_keeps_its_kernels_when_others_are_bound(isa):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70, 20))
    kept = linear_diagonal.TermScorer("product", rng.normal(size=(5, 20)), np.zeros(5))
    expected = kept.score_plain(X, OutputPlan("proba", 5), False)
    assert expected.shape == (70, 5)
    for other in _kernels.available_isas:
        _kernels.use(other)
        assert isinstance(kept, scorer.Scorer) == (other == isa)
        assert np.array_equal(kept.score_plain(X, OutputPlan("proba", 5), False), expected)


def test_no_python_module_imports_a_name_that_use_could_not_rebind():
    vector_modules = stand_ins()
    for found in pkgutil.walk_packages(bayesfast.__path__, "bayesfast."):
        if "._kernels." not in found.name and found.name in sys.modules:
            for name, value in vars(sys.modules[found.name]).items():
                assert getattr(value, "__module__", None) not in vector_modules, f"{found.name}.{name}"


def test_an_unknown_instruction_set_is_refused_and_changes_nothing(isa):
    with pytest.raises(RuntimeError, match="cannot run"):
        _kernels.use("sse9")
    assert _kernels.isa == isa
    assert f".{isa}." in scorer.__file__
