"""The rule for verdicts on made-up records, and the coverage of its interval on simulated runs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from made_up import fill, made_up, rows_of, write_benchmarks
from scipy.special import expit

from legal_lt.metrics.scores import avg_f1, f1
from legal_lt.study.reporting.claims import BML_CLAIMS, LAWLLM_CLAIMS, LEVEL, NO_LOSS, Claim
from legal_lt.study.reporting.findings import findings, forest_plot, verdict_table
from legal_lt.study.reporting.leads import lead
from legal_lt.study.reporting.paper_tables import paper_tables
from legal_lt.study.reporting.result_tables import named
from legal_lt.study.reporting.results import Results
from legal_lt.study.reporting.stand_ins import BML, LAWLLM, stand_ins
from legal_lt.study.reporting.summary import Runs, compare
from legal_lt.study.reporting.verdicts import judge
from legal_lt.study.running.plan import Plan
from legal_lt.study.running.records import Job

OVER_ASL = Claim("Table 3", "It beats ASL", "bml", "asl", "avg_f1")
OVER_ONE_STAGE = LAWLLM_CLAIMS[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    experiments = ["bml-table-3", "bml-against-svm", "bml-encoder", "lawllm-chinese"]
    fill(folder, "cpu-long", experiments, lambda job: job.task in ("divorce", "lawllm"))
    write_benchmarks(folder / "cpu-long")
    return folder


def changed(folder, method, change, runs=range(5)):
    "The results, with `change` applied to some runs of one method."
    results = Results(folder)
    done = results.plans["cpu-long"].done
    for key, record in done.items():
        if record.job.origin.split()[0] == method and record.job.run in runs:
            done[key] = change(record)
    return results


def on_light(results, claim):
    return next(verdict for verdict in judge(results, BML, [claim]) if verdict.stand_in == "the light backbone")


@pytest.mark.parametrize(
    "changes, word",
    [
        ({}, "supported"),
        ({"second": "ren"}, "contradicted"),
        ({"first": "bce", "second": "pos-weight"}, "inconclusive"),
        ({"second": "bml"}, "inconclusive"),  # an interval of no width
        ({"true_if": LEVEL}, "contradicted"),
        ({"true_if": NO_LOSS}, "supported"),
        ({"tuned": True}, "contradicted"),
        ({"second": "bce", "measure": "weight_gap"}, "supported"),
        ({"second": "bce", "measure": "tail_share"}, "supported"),
    ],
)
def test_a_verdict_follows_the_records(folder, changes, word):
    assert on_light(Results(folder), replace(OVER_ASL, **changes)).word == word


def test_a_verdict_names_its_stand_in_and_the_domains_that_it_has(folder):
    verdicts = judge(Results(folder), BML, [OVER_ASL])
    assert [(each.stand_in, each.tasks) for each in verdicts] == [
        ("bert-base-chinese (3 layers)", ("divorce",)),
        ("the light backbone", ("divorce",)),
    ]
    assert verdicts[0].quoted == pytest.approx(0.883 - 0.867)  # Divorce's, and not the mean of the domains
    assert verdicts[0].measured != verdicts[1].measured


@pytest.mark.parametrize("paper, claims", [(BML, BML_CLAIMS), (LAWLLM, LAWLLM_CLAIMS)])
def test_every_claim_is_listed(folder, tmp_path, paper, claims):
    for results in (Results(folder), Results(tmp_path)):
        verdicts = judge(results, paper, claims)
        assert list(dict.fromkeys(verdict.claim for verdict in verdicts)) == claims
        assert len(verdict_table(verdicts).rows) == len(verdicts)
        assert all((verdict.word == "not tested here") == bool(verdict.untested) for verdict in verdicts)
    assert {verdict.word for verdict in verdicts} == {"not tested here"}


@pytest.mark.parametrize(
    "method, changes, why",
    [
        ("asl", {"training_version": 0}, "its records are stale"),
        ("asl", {"checksum": "other"}, "the methods met different data"),
        ("svm", {"training_version": 0}, "no current SVM to compare with"),
    ],
)
def test_one_bad_record_withholds_the_verdict(folder, method, changes, why):
    verdict = on_light(changed(folder, method, lambda record: replace(record, **changes), [3]), OVER_ASL)
    assert (verdict.word, verdict.on_size, verdict.untested) == ("not tested here", "not tested here", why)


def test_four_folds_give_no_verdict(tmp_path):
    experiments = ["bml-tail", "bml-against-svm"]
    fill(tmp_path, "cpu-long", experiments, lambda job: job.task == "divorce" and (job.name != "asl" or job.run < 4))
    (verdict,) = judge(Results(tmp_path), BML, [OVER_ASL])
    assert (verdict.word, verdict.untested) == ("not tested here", "its runs are missing")


@pytest.mark.parametrize("seeds, word", [(1, "not tested here"), (2, "not tested here"), (3, "supported")])
def test_a_verdict_needs_three_seeds(folder, seeds, word):
    results = Results(folder)
    results.plans["cpu-long"] = Plan(replace(results.plans["cpu-long"].profile, seeds=seeds), folder)
    assert [verdict.word for verdict in judge(results, LAWLLM, [OVER_ONE_STAGE])] == [word]


def test_a_method_with_one_seed_is_set_beside_that_seed_and_gives_no_verdict(tmp_path):
    fill(tmp_path, "cpu-long", ["lawllm-chinese"], lambda job: job.name != "lawllm-single" or job.run == 0)
    results = Results(tmp_path)
    (verdict,) = judge(results, LAWLLM, [OVER_ONE_STAGE])
    assert (verdict.word, verdict.untested) == ("not tested here", "too few runs")
    first = results.plans["cpu-long"].records("lawllm-encoder", "lawllm")[0]
    assert verdict.measured.first == pytest.approx(f1(first.case_counts().sum(0)).mean())
    whole, seed = paper_tables(stand_ins(results, LAWLLM), named("svm lawllm-single lawllm"), "macro_f1")
    assert (list(whole.rows), len(seed.rows)) == (["SVM", "LawLLM-DS"], 3) and seed.corner.endswith("first seed only")


def missing_nothing_of(labels):
    "A change after which a record is right about these labels."

    def change(record):
        table = record.case_counts()
        table[:, labels] = table[:, labels][..., [0, 2]].sum(-1, keepdims=True) * [1, 0, 0]
        return replace(record, cases=rows_of(table))

    return change


def test_a_stand_in_far_behind_the_svm_gives_no_verdict(folder):
    (verdict,) = judge(changed(folder, "svm", missing_nothing_of(slice(None))), LAWLLM, [OVER_ONE_STAGE])
    assert verdict.word == "not tested here" and verdict.untested.endswith("behind the SVM in Micro-F1")
    assert verdict.measured.low > 0  # the lead is still shown


def test_a_stand_in_behind_in_macro_f1_alone_says_nothing_of_rare_labels(folder):
    def lose_the_rarest(record):
        table = record.case_counts()
        table[:, -4:] = table[:, -4:][..., [0, 2]].sum(-1, keepdims=True) * [0, 0, 1]
        return replace(record, cases=rows_of(table))

    results = changed(folder, "lawllm-encoder", lose_the_rarest)
    done = results.plans["cpu-long"].done
    done |= {key: lose_the_rarest(record) for key, record in done.items() if record.job.name == "lawllm-single"}
    macro, errors = judge(results, LAWLLM, LAWLLM_CLAIMS[:2])
    assert macro.untested.endswith("behind the SVM in Macro-F1") and errors.word == "supported"


def test_a_method_cannot_escape_a_verdict_by_doing_badly(folder):
    results = Results(folder)
    light = stand_ins(results, BML)[-1]
    assert light.runs("asl", ["divorce"]).score("avg_f1") < light.runs("svm", ["divorce"]).score("avg_f1") - 0.1
    assert on_light(results, replace(OVER_ASL, first="asl", second="bce")).word == "contradicted"


def test_the_cost_is_judged_on_the_benchmark(folder):
    verdicts = judge(Results(folder), BML, [claim for claim in BML_CLAIMS if claim.measure == "overhead"])
    assert [(round(each.measured.difference, 6), each.word) for each in verdicts] == [
        (1, "contradicted"),
        (0.1, "supported"),
    ]


def test_the_sentences_and_the_plot_say_what_the_verdicts_do(folder):
    results = Results(folder)
    claims = [replace(OVER_ASL, text="It beats LSAN", second="lsan", is_main=True)]
    models, (verdict,) = stand_ins(results, BML), judge(results, BML, claims)
    text, measured = findings(models, [verdict]), verdict.measured
    assert f"**supported**. We measure +{100 * measured.difference:.1f} [" in text and "the paper has +2.4." in text
    assert "still improving" in text and "bert-base-chinese" not in text
    _, interval, _, claimed, _ = forest_plot(models, [verdict]).axes[0].lines
    assert interval.get_xdata() == pytest.approx([100 * measured.low, 100 * measured.high])
    assert claimed.get_xdata() == pytest.approx([2.4])


# Simulated runs. A method finds each positive with a chance that depends on the case and on the run.
CASES, RATES, TRIALS = 40, np.array([3, 1, 0.3]), 200


def simulate(rng, cases, runs, run_noise, case_noise):
    "Counts [methods, runs, cases, labels, 3]. The first method is the better."
    gold = rng.poisson(RATES, (cases, len(RATES)))
    skill = rng.normal(0, run_noise, (2, runs, 1, 1)) + rng.normal(0, case_noise, (2, 1, cases, 1))
    found = rng.binomial(gold, expit(skill + np.array([1.2, 0.8])[:, None, None, None]))
    return np.stack([found, rng.poisson(RATES / 10, found.shape), gold - found], -1)


@cache
def template(task, run):
    return made_up(Job(task, "", "", run, "svm", "svm"))


def as_runs(task, counts):
    "Under `divorce`, each run is tested on its own fifth of the cases. Otherwise every run is tested on all."
    records = []
    for run, table in enumerate(counts):
        cases = np.arange(len(table))[run::5] if task == "divorce" else np.arange(len(table))
        own = {"case_ids": list(map(str, cases)), "cases": rows_of(table[cases]), "curve": [table.sum(0).tolist()]}
        records.append(replace(template(task, run), labels=["a", "b", "c"], counts=[3, 2, 1], **own))
    return Runs({task: records}, len(records))


@pytest.mark.parametrize("task, runs", [("lawllm", 3), ("divorce", 5)])
@pytest.mark.parametrize("run_noise, case_noise", [(0.5, 0), (0, 1), (0.25, 0.5)])
def test_the_interval_covers_the_true_lead(task, runs, run_noise, case_noise):
    rng = np.random.default_rng(0)
    many = np.concatenate([simulate(rng, 200, 1, run_noise, case_noise).sum(2) for _ in range(1000)], 1)
    first, second = avg_f1(many.sum(1))
    found = [
        lead(*(as_runs(task, each) for each in simulate(rng, CASES, runs, run_noise, case_noise)), "avg_f1")
        for _ in range(TRIALS)
    ]
    assert np.mean([each.low < first - second < each.high for each in found]) >= 0.9
    spread = np.std([each.difference for each in found])
    assert np.median([each.high - each.difference for each in found]) < 2 * 1.96 * spread  # and is not idly wide


def test_runs_that_disagree_leave_a_lead_open_that_the_cases_alone_would_settle():
    counts = simulate(np.random.default_rng(0), 400, 3, 0, 0)
    counts[0, 0] = counts[1, 1]  # one seed of the better method is no better
    first, second = (as_runs("lawllm", each) for each in counts)
    assert lead(first, second, "avg_f1").low < 0 < compare(first, second, "avg_f1").low
