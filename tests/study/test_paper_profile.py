"""The paper profile: its settings against the papers', a rehearsal of each kind of job, and its estimated cost."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from typer.testing import CliRunner

from legal_lt.cli.main import app
from legal_lt.data.named import NAMED_SETS
from legal_lt.study.reporting.results import Results
from legal_lt.study.running import costs
from legal_lt.study.running.experiments import DOMAINS, OTHER_TASKS
from legal_lt.study.running.job import run_job
from legal_lt.study.running.outstanding import outstanding
from legal_lt.study.running.plan import Plan
from legal_lt.study.running.profiles import PROFILES
from legal_lt.study.running.records import read_records, write_record
from legal_lt.study.running.rehearsal import shrunk, write_inputs

RESULTS = Path(__file__).parents[2] / "results"


@pytest.fixture
def plan(tmp_path):
    return Plan("paper", tmp_path)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("inputs"))
    return folder


def test_bml_trans_has_the_papers_table_2(plan):
    jobs = [job for _, job in plan.trials("bml")]
    assert {(job.data, job.method.model.backbone, job.method.model.max_length) for job in jobs} == {
        ("cail2019-stage2/labor", "hfl/chinese-macbert-base", 512)
    }
    warm_ups, mains = zip(*(job.method.stages for job in jobs), strict=True)
    assert {stage.epochs for stage in warm_ups} == {1, 2}
    assert {stage.lr for stage in mains} == {1e-5, 2e-5, 3e-5, 5e-5}
    assert {stage.batch_size for stage in mains} == {16, 32}
    assert {stage.weighting.meta_lr for stage in mains} > {1e-4, 5e-4, 1e-3}
    fixed = {(s.weight_decay, s.patience, s.monitor, s.weighting.interval, s.weighting.bounds) for s in mains}
    assert fixed == {(0.01, 5, "avg_f1", 10, (0.1, 10))}
    assert len(plan.trials("bce")) == 8 and len(plan.trials("class-balanced")) == 24


def test_lawllm_ds_has_the_papers_settings_and_rate_pairs(plan):
    recipes = [job.method for _, job, _ in plan.missing(["lawllm-table-3"]) if job.run == 0]
    rates = [[round(stage.lr * 1e4, 6) for stage in recipe.stages] for recipe in recipes]
    assert rates == [[3, 1], [2, 2], [3, 3], [1, 1]]
    (model,) = {recipe.model for recipe in recipes}
    assert (model.backbone, model.lora.rank, model.lora.alpha, model.lora.nf4) == ("Qwen/Qwen3-4B", 8, 32, True)
    assert [(s.epochs, s.batch_size, s.warmup_steps) for s in recipes[0].stages] == [(3, 8, 50), (3, 8, 30)]


@pytest.mark.parametrize("name", ["warm-up-only", "meta-only-random", "both-random", "tail-only", "interval-1"])
def test_an_ablation_takes_every_tuned_setting(plan, name):
    tuned, _ = plan.trials(name)[-1]
    warm_up, main = plan.job(name, "loan", 3, tuned).method.stages
    assert (warm_up.epochs, warm_up.lr, warm_up.batch_size, warm_up.weighting.name) == (2, 5e-5, 32, "none")
    assert (main.epochs, main.lr, main.batch_size, main.weighting.meta_lr) == (9, 5e-5, 32, 0.05)


@pytest.mark.parametrize("name", ["bml", "ren", "lsan", "lawllm", "lawllm-meta", "gpt2-lora", "deepseek-lora"])
def test_a_job_gives_a_record_that_the_results_pages_read(name, inputs, monkeypatch, tmp_path):
    monkeypatch.setenv("LEGAL_LT_DATA", str(inputs))
    families = {key: replace(family, search={}) for key, family in PROFILES["paper"].families.items()}
    monkeypatch.setitem(PROFILES, "paper", replace(PROFILES["paper"], families=families, own_axes=False))
    is_lora = name not in ("bml", "ren", "lsan")
    job = (plan := Plan("paper", tmp_path)).job(name, "lawllm" if is_lora else "labor", 0, {})
    record = replace(run_job(shrunk(job, inputs), tmp_path), job=job)
    write_record(record, plan.folder)
    (found,) = Results(tmp_path).plans["paper"].records(name, job.task)
    assert found.test == record.test and found.case_counts().sum()
    assert (found.chosen["nf4"], found.chosen["optimizer"]) == (is_lora, "paged_adamw_8bit" if is_lora else "adamw")
    assert next(plan.folder.rglob("*.json")).read_text("utf-8").isascii()  # no sentence


def test_the_list_needs_no_corpus_and_all_that_it_names_can_be_downloaded(monkeypatch, tmp_path):
    monkeypatch.setenv("LEGAL_LT_DATA", str(tmp_path))
    result = CliRunner().invoke(app, ["reproduce", "--list", "--profile", "paper", "--results", str(tmp_path)])
    table, notes = result.stdout.split("\n\n")
    *rows, total = np.array([line.split()[1:] for line in table.splitlines()[1:]], float)
    np.testing.assert_allclose(total[[0, 1, 3]], np.sum(rows, 0)[[0, 1, 3]], rtol=0.01)
    assert total[2] == np.max(rows, 0)[2] and total[3] > 8
    assert "These are estimates" in notes and "NVIDIA H200" in notes and "no download" not in notes
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_is_estimated_for_its_own_kind_of_machine(name, tmp_path):
    (machine,) = outstanding(Plan(name, tmp_path), ["lawllm-table-4"])["lawllm-table-4"].machines
    assert ("NVIDIA" in machine) != name.startswith("cpu")


def test_every_task_has_a_size():
    domains = {(name, "cail") for name in NAMED_SETS if name.rpartition("/")[2] in DOMAINS}
    assert set(costs.SENTENCES) == domains | set(OTHER_TASKS.values())


def test_the_estimate_follows_a_similar_record(plan):
    (template,) = read_records(Path(__file__).parents[1] / "released/results/cpu").values()
    job = plan.job("lawllm-stage1", "lawllm", 0, {})
    assert plan.estimate(job) is None
    plan.add(replace(template, job=job, cost={"seconds": 1000}, hardware={"gpu": "A card"}))
    assert plan.estimate(plan.job("lawllm", "lawllm", 0, {})) == pytest.approx(2000, rel=0.01)  # twice the epochs
    (machine,) = outstanding(plan, ["lawllm-table-4"])["lawllm-table-4"].machines
    assert machine.startswith("A card, by similar records")


def test_the_sizes_alone_predict_what_was_measured(plan):
    records = [record for record in read_records(RESULTS / "cpu").values() if record.cost]
    ratios = [record.cost["cpu_seconds"] / costs.seconds(record.job, on_gpu=False) for record in records]
    assert 1 / 3 < np.median(ratios) < 3
    measured = msgspec.json.decode((RESULTS / "gpu/benchmarks/lora-throughput.json").read_bytes())
    job = plan.job("lawllm", "lawllm", 0, {})
    assert 0.5 < costs.memory(job, on_gpu=True) / measured["peak_bytes"]["ours"] < 2
