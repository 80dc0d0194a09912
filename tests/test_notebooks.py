"""Every notebook runs from top to bottom, assertions included, in a process of its own."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from nbdev.test import test_nb as run_notebook

NBS = Path(__file__).parent.parent / "nbs"
NOTEBOOKS = sorted(
    path.relative_to(NBS).as_posix() for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts
)
# These take longer to import than most notebooks take to run, so each process is forked from one that has them.
SLOW_IMPORTS = ["nbdev.test", "peft", "seaborn", "sklearn.metrics", "torch._dynamo", "transformers.modeling_utils"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook(name, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # the pages are written for a CPU, and CUDA does not survive a fork
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    with ProcessPoolExecutor(1, context) as process:
        passed, _ = process.submit(run_notebook, NBS / name, skip_flags=["notest"]).result()
    assert passed, f"nbs/{name} failed: its traceback is under 'Captured stderr'"
