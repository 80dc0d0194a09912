"""Every notebook runs from top to bottom, assertions included, in a process of its own.

A guide or a chapter must also run when a reader copies the code that it shows. Its one run checks both.
"""

import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import yaml
from fastcore.nbio import mk_cell, new_nb, write_nb
from nbdev.test import test_nb as run_notebook
from reader import follow
from test_sync import listed

NBS = Path(__file__).parent.parent / "nbs"
NOTEBOOKS = sorted(
    path.relative_to(NBS).as_posix() for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts
)
# These take longer to import than most notebooks take to run, so each process is forked from one that has them.
SLOW_IMPORTS = [
    *("nbdev.test", "execnb.shell", "pytest", "seaborn", "sklearn.metrics", "torch._dynamo", "onnxscript"),
    *("peft", "transformers.models.bert.modeling_bert", "transformers.models.auto.tokenization_auto"),
    *("chardet", "rjieba", "sklearn.ensemble", "sklearn.svm", "IPython.core.magics.execution"),
    *("torch.export._trace", "onnxscript.function_libs.torch_lib.ops"),
]
SIDEBAR = yaml.safe_load((NBS / "sidebar.yml").read_text(encoding="utf-8"))["website"]["sidebar"]["contents"]
SECTIONS = {entry["section"]: listed(entry) for entry in SIDEBAR if "section" in entry}
FOLLOWED = [*SECTIONS["Start"], *SECTIONS["Guides"], *SECTIONS["Methods"], NBS / "reference/api.ipynb"]


@pytest.fixture
def process(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # the pages are written for a CPU, and CUDA does not survive a fork
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    with ProcessPoolExecutor(1, context, gc.freeze) as process:  # its collector need not sweep the imports
        yield process


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook(name, process, tmp_path):
    if NBS / name in FOLLOWED:
        failure = process.submit(follow, NBS / name, tmp_path).result()
        assert not failure, f"nbs/{name} fails for a reader who copies what its page shows. {failure}"
    else:
        passed, _ = process.submit(run_notebook, NBS / name, skip_flags=["notest"]).result()
        assert passed, f"nbs/{name} failed: its traceback is under 'Captured stderr'"


@pytest.mark.parametrize(
    ("cells", "error"),
    [
        (["x = 1", "#| hide\ny = x", "x = 2", "#| echo: false\nassert (x, y) == (2, 1)"], None),
        (["#| hide\nx = 1", "x = 2", "#| hide\nassert x == 2"], None),
        (["#| hide\nimport math", "math.pi"], "NameError"),
        (["x = 1", "#| hide\nx = 2", "assert x == 2"], "AssertionError"),
        (["#| hide\nopen('made', 'w').close()", "open('made')"], "FileNotFoundError"),
        (["#| hide\n1 / 0"], "ZeroDivisionError"),
        (["Try:\n\n```python\nmissing()\n```"], "NameError"),
    ],
)
def test_a_reader_gets_no_help_from_hidden_cells(cells, error, process, tmp_path):
    notebook = new_nb([mk_cell(cell, "markdown" if "```" in cell else "code") for cell in cells])
    write_nb(notebook, tmp_path / "page.ipynb")
    (tmp_path / "empty").mkdir()
    failure = process.submit(follow, tmp_path / "page.ipynb", tmp_path / "empty").result()
    assert error in failure if error else failure is None
