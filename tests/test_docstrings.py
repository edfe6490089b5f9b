"""Every public function and method says what it takes and what it returns."""

import importlib
import inspect
import pkgutil
import re

import pytest

import bayesfast

PUBLIC_MODULES = ["bayesfast"] + [
    f"bayesfast.{module.name}" for module in pkgutil.iter_modules(bayesfast.__path__) if module.name[0] != "_"
]


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "bayesfast"


def public_members(module):
    names = getattr(module, "__all__", None) or [
        name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__
    ]
    return [getattr(module, name) for name in names if name[0] != "_"]


def methods_of(kind):
    """The public methods that bayesfast defines for a class, inherited and conditional ones included."""
    for name in dir(kind):
        if name[0] != "_" and not re.fullmatch(r"set_\w+_request", name):  # scikit-learn writes those
            method = getattr(kind, name, None)
            if callable(method) and inspect.isroutine(method) and is_ours(method):
                yield method


def public_callables():
    functions, classes = {}, {}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for member in filter(is_ours, public_members(module)):
            if inspect.isclass(member):
                classes[member.__name__] = member
            for function in methods_of(member) if inspect.isclass(member) else [member]:
                functions[f"{function.__module__}.{function.__qualname__}"] = function
    return functions, classes


FUNCTIONS, CLASSES = public_callables()
ESTIMATORS = {name: kind for name, kind in CLASSES.items() if hasattr(kind, "get_params")}


def section(documented, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", inspect.getdoc(documented) or "", re.M | re.S)
    return found[1].strip() if found else ""


def undocumented_arguments(documented):
    entries = re.findall(r"^[^\s:][^:\n]*", section(documented, "Parameters"), re.M)
    named = set(re.findall(r"\w+", " ".join(entries)))
    return set(inspect.signature(documented).parameters) - named - {"self"}


def test_the_search_finds_functions_methods_and_estimators():
    names = {name.rpartition(".")[2] for name in FUNCTIONS}
    assert {"roc_curve", "threads", "save", "at_fpr", "fit", "partial_fit", "from_parameters", "risk"} <= names
    assert {"GaussianNB", "TextClassifier", "MinimaxClassifier"} <= set(ESTIMATORS)


@pytest.mark.parametrize("documented", (FUNCTIONS | ESTIMATORS).values(), ids=FUNCTIONS | ESTIMATORS)
def test_every_argument_is_listed_under_parameters(documented):
    assert undocumented_arguments(documented) == set()


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_result_is_described_under_returns(function):
    returns_nothing = inspect.signature(function).return_annotation in (None, "None")
    assert bool(section(function, "Returns") or section(function, "Yields")) != returns_nothing
