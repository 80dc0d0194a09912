"""The results pages, with no records, some, and all. The records here are made up, and stay in a temporary folder."""

import ast
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from made_up import fill, write_benchmarks
from matplotlib.figure import Figure

from legal_lt.data.load import load_corpus
from legal_lt.metrics.scores import avg_f1, f1
from legal_lt.study.reporting.leads import lead
from legal_lt.study.reporting.panels import draw_stand_ins, for_tasks
from legal_lt.study.reporting.paper_tables import Tables, leads, paper_tables
from legal_lt.study.reporting.result_figures import (
    bucket_bars,
    label_gains,
    overhead_figure,
    sweep,
    thinned_figure,
    weight_paths,
)
from legal_lt.study.reporting.result_tables import Table, named, score_table
from legal_lt.study.reporting.results import Results
from legal_lt.study.reporting.setup_tables import convergence, missing
from legal_lt.study.reporting.stand_ins import BML, LAWLLM, stand_ins
from legal_lt.study.running.corpus_records import CORPORA, write_corpus_records
from legal_lt.study.running.experiments import DOMAINS, EXPERIMENTS
from legal_lt.study.running.plan import Plan
from legal_lt.study.running.records import write_record

ROOT = Path(__file__).parents[2]
PAGES = ("verdict", "bml-trans", "lawllm-ds", "fast")
MAIN = "from legal_lt.cli.main import main; main()"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    "Three results folders, by how much has been run."
    found = {name: tmp_path_factory.mktemp(name) / "results" for name in ("none", "some", "all")}
    fill(found["some"], "cpu", ["bml-tail", "fast", "lawllm-table-2"], lambda job: job.name != "asl" or job.run < 2)
    fill(found["some"], "gpu", ["bml-tail", "best"], lambda job: job.task == "divorce" or job.run < 2)
    sample = load_corpus("sample/test")
    write_corpus_records(found["all"], dict.fromkeys(CORPORA, lambda: sample))
    fill(found["all"], "cpu-long")
    ours = [title for title in EXPERIMENTS if not re.match("lawllm|bml(?!-against)", title)]
    for profile in ("cpu", "gpu"):
        fill(found["all"], profile, ours)
        write_benchmarks(found["all"] / profile)
    return found


@pytest.fixture(scope="module")
def some(folders):
    return Results(folders["some"])


@pytest.fixture(scope="module")
def full(folders):
    return Results(folders["all"])


def long_runs(results, paper):
    return [stand_in for stand_in in stand_ins(results, paper) if stand_in.profile == "cpu-long"]


def cells(page, kind):
    notebook = json.loads((ROOT / "nbs/results" / f"{page}.ipynb").read_text("utf-8"))
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == kind]


def outputs(page, folder, monkeypatch):
    "What a page shows when `folder` is the repository's results/."
    (here := folder.parent / "nbs/results").mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(here)
    names, shown = {}, []
    monkeypatch.setattr("IPython.display.display", lambda *each: shown.extend(each))
    monkeypatch.setattr("matplotlib_inline.backend_inline.set_matplotlib_formats", lambda *_, **__: None)
    for source in cells(page, "code"):
        *body, last = ast.parse(source).body
        is_shown = isinstance(last, ast.Expr)
        exec(compile(ast.Module(body if is_shown else [*body, last], []), page, "exec"), names)
        if is_shown:
            shown.append(eval(ast.unparse(last), names))
    return shown


def texts(output):
    "The cells of ours in a table, or the notes in a figure."
    if isinstance(output, Figure):
        return [text.get_text() for axes in output.axes for text in axes.texts]
    if isinstance(output, Tables):
        return [text for table in output for text in texts(table)] or [output._repr_html_()]
    if not isinstance(output, Table):
        return []
    assert ("<table" in output._repr_html_()) == bool(output.rows and output.columns)
    return [cell for row in output.rows.values() for cell in row]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("amount", ["none", "some", "all"])
def test_a_page_needs_no_edit_as_runs_arrive(page, amount, folders, monkeypatch):
    found = [text for output in outputs(page, folders[amount], monkeypatch) for text in texts(output)]
    assert amount != "all" or not any("not run" in text for text in found)
    assert not any("nan" in text.split() for text in found)


@pytest.mark.parametrize("page, tables, figures", [("bml-trans", 8, 7), ("lawllm-ds", 6, 4)])
def test_every_table_and_figure_of_a_paper_is_there(page, tables, figures):
    headings = re.findall(r"^## (\w+ \d):", "\n".join(cells(page, "markdown")), re.MULTILINE)
    assert sorted(headings) == [f"Figure {n + 1}" for n in range(figures)] + [f"Table {n + 1}" for n in range(tables)]


def test_the_pages_name_real_commands():
    prose = "\n".join(text for page in PAGES for text in cells(page, "markdown"))
    names = {
        name
        for command in re.findall(r"`legal-lt reproduce (\w[^`]+)`", prose)
        for name in command.partition(" --")[0].split()
    }
    assert names <= {"corpora", *EXPERIMENTS}
    assert {name for name in EXPERIMENTS if re.search("-(table|figure)-", name)} <= names


def test_the_pages_import_no_torch():
    imports = [source for page in PAGES for source in cells(page, "code") if " import " in source]
    subprocess.run(
        [sys.executable, "-c", "\n".join([*imports, "import sys; assert 'torch' not in sys.modules"])], check=True
    )


def test_the_site_has_few_cells_that_were_not_run():
    pages = (json.loads(path.read_text("utf-8")) for path in (ROOT / "nbs/results").glob("*.ipynb"))
    stored = json.dumps([cell.get("outputs") for page in pages for cell in page["cells"]])
    assert stored.count("not run") <= 20


def test_folds_are_pooled(full):
    rows = named("asl bml") | leads("bml", "asl")
    encoder, light = paper_tables(long_runs(full, BML), rows, "avg_f1", "loan cail")

    def counts(method, task, tuned=False):
        return np.array([record.case_counts(tuned).sum(0) for record in full.plans["cpu-long"].records(method, task)])

    loan, place = counts("bml", "loan"), ("BML-Trans", "Loan, Avg-F1")
    expected = f"{100 * avg_f1(loan.sum(0)):.1f}\u00a0±\u00a0{100 * avg_f1(loan).std(ddof=1):.1f}"
    assert light[*place, "ours"] == expected != encoder[*place, "ours"]
    assert light[*place, "tuned"] == f"{100 * avg_f1(counts('bml', 'loan', tuned=True).sum(0)):.1f}"
    assert light[*place, "quoted"] == "78.5\u00a0±\u00a00.4"
    ours, theirs = (np.mean([avg_f1(counts(name, task).sum(0)) for task in DOMAINS]) for name in ("bml", "asl"))
    assert light["Lead over ASL", "Mean of domains, Avg-F1", "ours"].startswith(f"+{100 * (ours - theirs):.1f}\n[")
    assert full.runs("cpu-long", "bml", "loan").score("tail") == pytest.approx(f1(loan.sum(0))[-4:].mean())


def test_what_lacks_a_fold_is_left_out_and_listed_once(some):
    models = stand_ins(some, BML)
    assert [model.name for model in models] == ["bert-base-chinese", "the light backbone"]
    gpu, cpu = paper_tables(models, named("bce asl bml") | leads("bml", "asl"), "avg_f1", "divorce labor cail")
    assert (list(cpu.rows), len(gpu.rows)) == (["BCE", "BML-Trans"], 4)
    assert {group for group, _ in cpu.columns + gpu.columns} == {"Divorce, Avg-F1"}
    gpu, cpu = draw_stand_ins(models, for_tasks("divorce labor", "asl bml", bucket_bars)).axes
    assert (len(cpu.containers), len(gpu.containers)) == (1, 2)
    lacking = [line.split()[2:5] for line in missing(some, models).splitlines() if re.search(r"[:;] ASL[;.]", line)]
    assert lacking == [["`gpu`,", "on", "Labor"], ["`cpu`,", "on", "Divorce"]]


def test_each_stand_in_has_its_own_runs(full):
    decoder, encoder = models = long_runs(full, LAWLLM)
    assert [(each.name, each.tasks) for each in models] == [
        ("SmolLM2-135M-Instruct", ("tos-labelled",)),
        ("bert-base-chinese (1 layer)", ("lawllm",)),
    ]
    assert encoder.runs("lawllm-single", encoder.tasks).records[0].job.origin.startswith("lawllm-single-encoder")
    assert [table.corner for table in paper_tables(models, named("lawllm rank-4"), "macro_f1")] == [
        f"On {decoder.name}"
    ]
    assert missing(full, models) == "- The main runs in `cpu`, `gpu` and `paper`."


def test_only_profiles_with_runs_get_a_column(some):
    assert [title for _, title in score_table(some, named("fast"), "loan", "avg_f1", absent=None).columns] == ["cpu"]
    assert [title for _, title in score_table(some, named("best"), "lawllm", "avg_f1", absent=None).columns] == ["gpu"]


def test_a_method_that_was_still_improving_is_named(full):
    assert convergence(long_runs(full, BML)).endswith(
        "methods had levelled off by the end. These were still improving: LSAN."
    )


def test_whatever_rests_on_a_stale_record_is_marked(tmp_path):
    fill(tmp_path, "cpu", ["bml-tail"])
    plan = Plan("cpu", tmp_path)
    write_record(replace(plan.records("asl", "divorce")[3], training_version=0), plan.folder)
    models = stand_ins(Results(tmp_path), BML)
    (table,) = paper_tables(models, named("asl bml") | leads("bml", "asl"), "avg_f1")
    assert ["†" in ours for _, ours, _ in table.rows.values()] == [True, False, True]
    panels = for_tasks("divorce", "asl bml", bucket_bars) + for_tasks("divorce", "bml", bucket_bars)
    assert ["†" in axes.get_title("left") for axes in draw_stand_ins(models, panels).axes] == [True, False]


def test_figures_draw_the_records(full):
    light = long_runs(full, BML)[-1]

    def drawn(panel):
        return draw_stand_ins([light], [panel]).axes[0]

    ours, theirs = (light.runs(method, ["loan"]) for method in ("bml", "asl"))
    tail = drawn(*for_tasks("loan", "asl bml", label_gains)).collections[-1].get_offsets()
    assert tail[:, 1].mean() == pytest.approx(100 * (ours.score("tail") - theirs.score("tail")))
    last = drawn(*for_tasks("loan", "bml", weight_paths)).lines[19].get_ydata()[-1]
    assert last == ours.records[0].history["trace"][-1]["label_weights"][19]
    changes = drawn(sweep("loan", "avg_f1", "", {"asl": "a", "bml": "b"}, "bml", "bml")).containers[0][0].get_ydata()
    assert list(changes) == pytest.approx([100 * (theirs.score("avg_f1") - ours.score("avg_f1")), 0])
    rarest = lead(*(light.runs(method, ["divorce-rare-25"]) for method in ("bml", "warm-up-only")), "macro_f1")
    assert thinned_figure(light).axes[1].containers[0][0].get_ydata()[0] == pytest.approx(100 * rarest.difference)
    assert overhead_figure(full).axes[0].lines[0].get_ydata().tolist() == [100, 20, 10, 5, 2]


def test_the_committed_corpus_records_are_current(corpora, tmp_path):
    subprocess.run([sys.executable, "-c", MAIN, "reproduce", "corpora", "--results", tmp_path], check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["corpora"]
    for task in CORPORA:
        assert Results(tmp_path).corpus(task) == Results(ROOT / "results").corpus(task) is not None
