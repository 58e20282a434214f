"""Imports run one way."""

import ast
from importlib.util import resolve_name

import pytest

from petil_utils.study import PACKAGE

LAYERS = [
    *("errors", "protocol", "schema", "model_schema", "parsing", "study", "run_context"),
    *(
        "cohort",
        "kernels",
        "stats",
        "disclosure",
        "models",
        "travel",
        "validation",
        "cluster",
        "workers",
        "work",
        "displayed",
        "appraisal",
        "analysis",
        "carried",
    ),
    *("report", "runner", "cli", "__main__"),
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    imported = set()
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                modules = [node.module] if node.module else [alias.name for alias in node.names]
                imported |= {resolve_name("." * node.level + each, package).split(".")[1] for each in modules}
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    if layer in ("kernels", "stats", "models"):  # they know nothing of files or studies
        allowed &= {"errors", "kernels", "stats", "models"}
    assert imported <= allowed
