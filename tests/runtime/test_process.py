"""The package in a process of its own: importing, environment variables, Ctrl-C and exit."""

import os
import subprocess
import sys

import pytest

import bayesfast as bf


def run(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith(("_NUM_THREADS", "_ISA"))}
    return subprocess.run(
        [sys.executable, "-c", f"import sys, bayesfast as bf\n{code}"],
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_the_best_instruction_set_is_the_default():
    assert run("print(bf.runtime_info()['isa'])").stdout.strip() == bf.runtime_info()["available_isas"][-1]


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512", "sse9"])
def test_an_instruction_set_is_forced_or_refused(isa):
    result = run("print(bf.runtime_info()['isa'], bf._kernels.score.scorer.__file__)", BAYESFAST_ISA=isa)
    if isa in bf.runtime_info()["available_isas"]:
        assert result.stdout.startswith(f"{isa} ")
        assert f"scorer.{isa}." in result.stdout
    else:
        assert f"BAYESFAST_ISA={isa!r} cannot run" in result.stderr


@pytest.mark.parametrize(
    ("variables", "threads"),
    [({"BAYESFAST_NUM_THREADS": "5", "OMP_NUM_THREADS": "1"}, "5"), ({"OMP_NUM_THREADS": "1"}, "1")],
)
def test_the_environment_sets_the_threads(variables, threads):
    assert run("print(bf.runtime_info()['threads'])", **variables).stdout.strip() == threads


def test_metrics_do_not_import_scikit_learn():
    assert run("print(bf.metrics.roc_auc_score([0, 1], [0, 1]), 'sklearn' in sys.modules)").stdout.split() == [
        "1.0",
        "False",
    ]


def test_every_public_name_exists():
    assert all(hasattr(bf, name) for name in bf.__all__)


SLOW_MODEL = """
import numpy as np
model = bf.QuadraticDiscriminantAnalysis.from_parameters(np.eye(50), [np.eye(50)] * 50, np.ones(50))
"""


def test_ctrl_c_stops_a_long_call_and_the_model_still_works():
    code = """
import _thread, threading
threading.Timer(0.3, _thread.interrupt_main).start()
try:
    model.predict(np.broadcast_to(np.ones(50), (300_000_000, 50)))  # many minutes of work
except KeyboardInterrupt:
    print(model.predict(np.eye(50).repeat(100, axis=0))[-1])
"""
    assert run(SLOW_MODEL + code, BAYESFAST_NUM_THREADS="2").stdout.strip() == "49"


def test_scoring_works_at_interpreter_exit():
    code = """
import atexit
X = np.eye(50).repeat(100, axis=0)
model.predict(X)
atexit.register(lambda: print(model.predict(X)[-1]))
"""
    assert run(SLOW_MODEL + code, BAYESFAST_NUM_THREADS="2").stdout.strip() == "49"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_affinity_limits_the_threads():
    assert (
        run(
            "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}); print(bf.get_num_threads())"
        ).stdout.strip()
        == "1"
    )
