"""Every notebook runs from top to bottom, assertions included."""

from pathlib import Path

import pytest
from nbdev.test import test_nb as run_notebook

NBS = Path(__file__).parent.parent / "nbs"
NOTEBOOKS = sorted(
    str(path.relative_to(NBS)) for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts
)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook(name):
    # In this process, not one for each: importing torch takes longer than most notebooks do.
    passed, _ = run_notebook(NBS / name, skip_flags=["notest"])
    assert passed
