"""`make bench` runs in an environment of its own, which the quick run in CI does not build."""

import ast
import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_asv_installs_all_that_importing_the_benchmarks_needs():
    installed = {*json.loads((ROOT / "asv.conf.json").read_text())["matrix"]["req"], "bayesfast"}
    installed |= {"sklearn", "joblib"} if "scikit-learn" in installed else set()
    imported = set()
    for path in (ROOT / "benchmarks").rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    assert "numpy" in imported
    assert imported - sys.stdlib_module_names <= installed


def test_the_benchmarks_use_no_private_names_so_that_they_can_time_older_commits():
    used = set()
    for path in (ROOT / "benchmarks").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Attribute) and node.attr != "_replace":  # a named tuple's public method
                used.add(f".{node.attr}")
    assert {"bayesfast.reference", ".predict_proba"} <= used
    assert {name for name in used if re.search(r"\._(?!_|typing\.)", name)} == set()
