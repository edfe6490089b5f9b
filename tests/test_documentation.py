"""The code in the docstrings, the manual and the examples runs."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import bayesfast

ROOT = Path(__file__).parent.parent
MODULES = ["bayesfast"] + [
    module.name for module in pkgutil.walk_packages(bayesfast.__path__, "bayesfast.") if "._kernels." not in module.name
]


def test_docstring_examples_give_what_they_show():
    results = [
        doctest.testmod(importlib.import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE) for name in MODULES
    ]
    assert sum(result.attempted for result in results) > 20
    assert not any(result.failed for result in results)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name)
def test_a_page_runs_and_its_links_exist(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert all((page.parent / target).exists() for target in re.findall(r"\]\((?!http)([^)#]+)", text))


@pytest.mark.parametrize(
    "example", sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/demo.py"}), ids=lambda path: path.name
)
def test_an_example_runs_and_reports(example, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(r"\d", capsys.readouterr().out)


def test_the_demo_reports_accuracy_and_speed(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    assert re.search(r"LinearDiscriminantAnalysis +9\d\.\d% +\d+\.\d", capsys.readouterr().out)
