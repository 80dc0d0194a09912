"""The experiment runner and the benchmarks, on tiny stand-ins."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from typer.testing import CliRunner

from legal_lt.benchmarks import bench as benchmarks
from legal_lt.cli.main import app
from legal_lt.models.hardware import Hardware
from legal_lt.recipes.catalog import RECIPES
from legal_lt.study.running.experiments import EXPERIMENTS, METHODS, Experiment
from legal_lt.study.running.plan import Plan
from legal_lt.study.running.profiles import PROFILES
from legal_lt.study.running.records import TRAINING_VERSION, read_records, write_record


@pytest.mark.parametrize("name", PROFILES)
def test_every_experiment_resolves_in_every_profile(name, tmp_path):
    jobs = [job for _, job, _ in Plan(name, tmp_path).missing()]
    assert len({job.key for job in jobs}) == len(jobs) > len(METHODS)


def test_a_stale_record_is_listed_and_kept_until_it_is_run_again(corpora, monkeypatch, tmp_path):
    monkeypatch.setitem(EXPERIMENTS, "one", Experiment(("svm",), ("loan",), runs=1))
    old = Plan("cpu", Path(__file__).parents[2] / "results").records("svm", "loan")[0]
    write_record(replace(old, training_version=0), tmp_path / "cpu")

    def printed(*options):
        result = CliRunner().invoke(app, ["reproduce", "one", "--results", str(tmp_path), *options])
        assert result.exit_code == 0
        return result.stdout

    assert "Nothing is missing.\none: 1 stale †\n† marks" in printed() == printed("--list")
    assert printed("--list", "--stale").splitlines()[1].split()[:2] == ["one", "1"]
    assert Plan("cpu", tmp_path).stale(["one"]) == {"one": 1}
    assert printed("--stale").endswith("Nothing is missing.\n")
    assert [record.is_stale for record in Plan("cpu", tmp_path).done.values()] == [False]


def test_the_record_of_an_older_recipe_stands_in_until_it_is_replaced(monkeypatch, tmp_path):
    monkeypatch.setitem(EXPERIMENTS, "two", Experiment(("fast", "fast-no-refit"), ("loan",), runs=1))
    (path,) = Path(__file__).parents[1].glob("released/results/cpu/*/*.json")
    (template,) = read_records(path.parents[1]).values()

    def run(name):
        plan = Plan("cpu", tmp_path, rerun_stale=True)
        record = replace(template, job=plan.job(name, "loan", 0, {}), training_version=TRAINING_VERSION)
        write_record(record, plan.folder)
        plan.add(record)
        return record

    old = run("fast")
    monkeypatch.setitem(RECIPES, "fast", replace(RECIPES["fast"], rare_discount=77))
    plan = Plan("cpu", tmp_path)
    (found,) = plan.records("fast", "loan")
    assert found.is_stale and not old.is_stale and found.job == old.job and plan.stale(["two"]) == {"two": 1}
    assert [job.origin for _, job, _ in plan.missing(["two"])] == ["fast-no-refit"]  # of the same recipe, but no heir
    assert len(list(Plan("cpu", tmp_path, rerun_stale=True).missing(["two"]))) == 2

    other, new = run("fast-no-refit"), run("fast")
    assert Plan("cpu", tmp_path).records("fast", "loan") == [new]
    assert set(tmp_path.rglob("*.json")) == {plan.folder / f"{each.job}.json" for each in (other, new)}


def test_meta_overhead_times_three_ways(backbone):
    found = benchmarks.meta_overhead(Hardware.detect(), "sample/test", str(backbone("bert")), layers=1)
    assert {name: len(rounds) for name, rounds in found["seconds"].items()} == {"plain": 3, "head": 3, "exact": 3}


def test_lora_throughput_trains_ours_and_the_peer():
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "head_dim": 2}
    found = benchmarks.lora_throughput(Hardware.detect(), "sample/test", shape, sentences=16)
    assert found["tokens_per_second"].keys() == {"ours", "trainer", "trainer_without_checkpointing"}


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_every_committed_record_still_belongs_to_an_experiment(name):
    """A new setting must not orphan old records, and a method that is gone must not leave its own behind."""
    plan = Plan(name, Path(__file__).parents[2] / "results")
    wanted = {found.job.key for method in METHODS for _, job in plan.trials(method) if (found := plan.record(job))}
    for experiment in EXPERIMENTS.values():
        pairs = product(experiment.methods, experiment.tasks)
        wanted |= {record.job.key for method, task in pairs for record in plan.records(method, task)}
    assert plan.done and set(plan.done) == wanted & set(plan.done)
