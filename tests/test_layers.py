import ast
from pathlib import Path

import pairmark

LAYERS = [
    "io",
    "cohort",
    "measures",
    "adjust",
    "scan",
    "rules",
    "learners",
    "evaluation",
    "estimators",
    "datasets",
    "results",
    "analyses",
    "plot",
    "report",
    "cli",
]


def test_imports_run_one_way():
    """A result's own methods may reach up to the report, but only when they are called."""
    root, upward = Path(pairmark.__file__).parent, set()
    for path in root.rglob("*.py"):
        package = path.relative_to(root).parts[0]
        if package in ("__init__.py", "__main__.py"):
            continue
        allowed = LAYERS[: LAYERS.index(package) + 1] if package in LAYERS else []
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pairmark."):
                target = node.module.split(".")[1]
                if target in LAYERS and target not in allowed:
                    upward.add((path.relative_to(root).as_posix(), target, node.col_offset > 0))
    assert upward == {("results/base.py", "report", True)}
