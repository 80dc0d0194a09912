"""The queue of runs when jobs fail, a rehearsal through it, and the check of a record."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import tiny
from typer.testing import CliRunner

from legal_lt.cli.main import app
from legal_lt.data.errors import Diverged, UserError
from legal_lt.recipes.resolve import resolve
from legal_lt.study.running import reproduce as queue
from legal_lt.study.running.check import check_record
from legal_lt.study.running.experiments import EXPERIMENTS, Experiment
from legal_lt.study.running.job import run_job
from legal_lt.study.running.plan import Plan
from legal_lt.study.running.profiles import Family, Profile
from legal_lt.study.running.records import TRAINING_VERSION, Job, read_records, write_record
from legal_lt.study.running.rehearsal import rehearse

(TEMPLATE,) = read_records(Path(__file__).parents[1] / "released/results/cpu").values()


@pytest.fixture
def in_threads(monkeypatch):
    monkeypatch.setattr(queue, "worker_pool", ThreadPoolExecutor)
    monkeypatch.setitem(EXPERIMENTS, "three", Experiment(("bce",), ("loan",), runs=3))


def searching(*rates, backbone="light"):
    return Profile("tiny", {"bml": Family(backbone, search={"lr": rates}, tuned_on="labor")})


def pretend(job, folder):
    "A run that does better at a higher rate, and diverges at 1."
    if (lr := job.method.stages[0].lr) >= 1:
        raise Diverged("Training diverged.")
    write_record(record := replace(TEMPLATE, job=job, dev={"avg_f1": lr}, training_version=TRAINING_VERSION), folder)
    return record


def test_a_trial_that_diverges_loses_and_is_not_run_again(in_threads, tmp_path):
    profile = searching(2, 0.01, 0.1)
    assert queue.reproduce(Plan(profile, tmp_path), ["three"], run=pretend) == []
    plan = Plan(profile, tmp_path)
    assert plan.tuned("bce") == {"lr": 0.1} and len(plan.records("bce", "loan")) == 3
    assert not list(plan.missing(["three"]))
    (lost,) = filter(queue.has_diverged, plan.done.values())
    with pytest.raises(UserError, match="has no counts"):
        check_record(plan.folder / f"{lost.job}.json")


def test_no_trial_wins_if_all_diverge(in_threads, tmp_path):
    profile = searching(2, 3)
    assert len(queue.reproduce(Plan(profile, tmp_path), ["three"], run=pretend)) == 1
    assert Plan(profile, tmp_path).tuned("bce") is None


def test_training_that_diverges_says_so_by_its_kind(backbone):
    with pytest.raises(Diverged):
        tiny.quick("bce", backbone("bert"), lr=1e4)


def test_jobs_that_fit_only_alone_are_run_alone(in_threads, tmp_path):
    both, started = threading.Barrier(2), []

    def crowded(job, folder):
        started.append(job)
        if len(started) <= 2:
            both.wait(60)
            raise RuntimeError("CUDA out of memory.")
        return pretend(job, folder)

    assert queue.reproduce(plan := Plan(searching(0.01, 0.1), tmp_path), ["three"], workers=2, run=crowded) == []
    assert len(plan.done) == 5 and len(started) == 7


@pytest.mark.parametrize("error", [RuntimeError("CUDA out of memory."), OSError("No space left"), KeyError("bug")])
def test_the_queue_goes_on_after_a_failure_and_gives_its_reason_once(error, in_threads, caplog, tmp_path):
    def failing(job, folder):
        if job.task == "loan" and job.run < 2:
            raise error
        return pretend(job, folder)

    failed = queue.reproduce(plan := Plan(searching(0.1), tmp_path), ["three"], run=failing)
    assert [job.run for job in failed] == [0, 1] and len(plan.records("bce", "loan")) == 1
    assert sum(str(error) in message for message in caplog.messages) == 1


def test_a_model_that_cannot_be_downloaded_is_tried_once(in_threads, monkeypatch, caplog, tmp_path):
    tiny.offline_hub(monkeypatch, tmp_path / "hub")
    plan = Plan(searching(1e-5, 2e-5, backbone="some/model"), tmp_path)
    failed = queue.reproduce(plan, ["three"], run=lambda job, folder: run_job(replace(job, data="sample/test"), folder))
    assert len(failed) == 1 and "some/model cannot be downloaded" in caplog.text and "--backbone" not in caplog.text


@pytest.mark.parametrize("task", ["loan", "muser"])
def test_a_corpus_that_is_missing_is_looked_for_once(task, in_threads, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("LEGAL_LT_DATA", str(tmp_path))
    monkeypatch.setitem(EXPERIMENTS, "five", Experiment(("svm",), (task,)))
    assert len(queue.reproduce(Plan("cpu", tmp_path), ["five"], run=run_job)) == 1
    assert "LEGAL_LT_DATA" in caplog.text


def test_a_rehearsal_tunes_first_in_worker_processes(monkeypatch, tmp_path):
    monkeypatch.setitem(EXPERIMENTS, "one", Experiment(("bce",), ("labor", "muser")))
    assert rehearse("paper", ["one"], keep=tmp_path) == (3, [])  # two batch sizes, of which one is Labor's run
    jobs = [record.job for record in read_records(tmp_path / "paper").values()]
    assert {job.method.model.backbone for job in jobs} == {"hfl/chinese-macbert-base"}


@pytest.mark.parametrize("kind", ["classical", "neural"])
def test_a_record_that_is_run_again_has_the_same_counts(kind, backbone, tmp_path):
    method = "svm" if kind == "classical" else resolve("bml", backbone=backbone("bert"), epochs=2, lr=0.01)
    with queue.worker_pool(1) as pool:
        record = pool.submit(queue.run_alone, Job("sample", "sample/test", "cail", 0, method), tmp_path).result()
    write_record(record, tmp_path)
    before = (path := tmp_path / f"{record.job}.json").read_bytes()
    result = CliRunner().invoke(app, ["reproduce", "--check", str(path)])
    assert (result.exit_code, result.stdout) == (0, f"{record.job}: the counts are the same.\n")
    assert path.read_bytes() == before and list(tmp_path.rglob("*.json")) == [path]
    if kind == "classical":
        write_record(replace(record, cases=record.cases[1:]), tmp_path)
        result = CliRunner().invoke(app, ["reproduce", "--check", str(path)])
        assert result.exit_code == 1 and "the counts differ" in result.stdout and "no excuse" in result.stdout


@pytest.mark.parametrize("name", ["absent.json", "benchmark.json", "."])
def test_only_a_run_record_can_be_checked(name, tmp_path):
    (tmp_path / "benchmark.json").write_text('{"seconds": 1}')
    with pytest.raises(UserError, match="cannot be read as a run record"):
        check_record(tmp_path / name)
