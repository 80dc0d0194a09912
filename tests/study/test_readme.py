"""Each measured figure in the README is the one in the records, and has their sign if they are stale."""

import re
from pathlib import Path

import numpy as np
import pytest

from legal_lt.data.heading import DOMAINS
from legal_lt.study.reporting.convergence import has_levelled_off
from legal_lt.study.reporting.leads import at_tuned_thresholds, lead
from legal_lt.study.reporting.result_tables import marked
from legal_lt.study.reporting.results import FIRST_RUN, Results, is_stale
from legal_lt.tagging.folder.manifest import BUNDLED, read_manifest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")
METHODS = {"SVM": "svm-refit", "`fast`": "fast"}  # by the heading of their column
MEASURES = {  # by the name of their row
    "CAIL2019, three domains: Avg-F1": ("cail", "avg_f1"),
    "The same: Macro-F1 of the rarest fifth of the labels": ("cail", "tail"),
    "CAIL2019 divorce, split as in LawLLM-DS: Macro-F1": ("lawllm", "macro_f1"),
    "UNFAIR-ToS (English): LexGLUE Macro-F1": ("unfair-tos", "lexglue_macro_f1"),
    "PaddleNLP's divorce set, a held-out tenth: Macro-F1": ("paddle", "macro_f1"),
    "MUSER, 247 labels: Macro-F1": ("muser", "macro_f1"),
    "The same: Micro-F1": ("muser", "micro_f1"),
    "OPP-115 (English): Macro-F1": ("opp115", "macro_f1"),
}


@pytest.fixture(scope="module")
def results():
    return Results(ROOT / "results")


def plain(text):
    return " ".join(text.split())


def figure(runs, measure):
    return plain(marked(f"{100 * runs.score(measure):.1f}", runs.is_stale)) if runs.is_complete else "not run"


def test_the_table_of_scores(results):
    (table,) = re.findall(r"^\| Data and measure .*?\n\n", README, re.MULTILINE | re.DOTALL)
    (_, *headings), _, *rows = ([plain(cell) for cell in line.split("|")[1:-1]] for line in table.strip().splitlines())

    def cell(heading, task, measure):
        return figure(results.runs("cpu", METHODS[heading], task), measure)

    expected = {name: [cell(heading, *MEASURES[name]) for heading in headings] for name in MEASURES}
    assert {name: cells for name, *cells in rows} == expected
    without_names = figure(results.runs("cpu", "svm-anonymised-refit", "muser"), "micro_f1")
    assert f"the SVM's Micro-F1 is {without_names}." in plain(README)


def test_the_verdict_on_bml_trans(results):
    runs = [results.runs("cpu-long", method, "divorce") for method in ("bml", "bce", "asl", "warm-up-only")]
    bml, bce, asl, control = (figure(each, "avg_f1") for each in runs)
    claim = f"scored {bml} Avg-F1, against {bce} for the plain loss (BCE), {asl} for the asymmetric loss (ASL)"
    assert f"{claim} and {control} for the same method without" in plain(README)
    gaps = [lead(runs[0], other, "avg_f1") for other in runs[1:]]
    assert all(gap.low < 0 < gap.high for gap in gaps)
    tuned = lead(at_tuned_thresholds(runs[0]), at_tuned_thresholds(runs[-1]), "avg_f1")
    assert tuned.high < 0 and f"the weights cost {-100 * tuned.difference:.1f} points" in plain(README)
    assert lead(runs[0], runs[1], "weight_gap").high < 0


def test_the_score_of_lawllm_ds(results):
    ours, svm = (results.runs("cpu-long", method, "tos-labelled", FIRST_RUN) for method in ("lawllm", "svm"))
    assert f"{figure(ours, 'macro_f1')} Macro-F1, against the SVM's {figure(svm, 'macro_f1')}, but" in plain(README)
    assert len(results.runs("cpu-long", "lawllm", "tos-labelled").records) == 1
    assert not results.runs("cpu-long", "lawllm-single", "tos-labelled").records


def test_two_stages_against_one(results):
    methods = ("lawllm-encoder", "lawllm-single-encoder", "bert-encoder", "svm")
    found = [results.runs("cpu-long", name, "lawllm") for name in methods]
    for own, claim in (
        (found, "two stages scored {} Macro-F1, one stage {}, full fine-tuning {} and the SVM {}."),
        ([*map(at_tuned_thresholds, found)], "they scored {}, {}, {} and {}."),
    ):
        assert claim.format(*(figure(runs, "macro_f1") for runs in own)) in plain(README)
        gaps = [lead(own[0], other, "macro_f1") for other in own[1:]]
        assert all(gap.low < 0 < gap.high for gap in gaps)
    assert not any(map(has_levelled_off, found[:3]))


def test_the_speed_of_tagging(results):
    record = results.benchmark("tagging")["cpu"]
    runs = {name: tagger["sentences"] for name, tagger in record["taggers"].items()}
    quickest, *_, slowest = sorted(runs[domain]["seconds"] for domain in DOMAINS)
    claim = f"{record['sizes']['sentences']:,} real sentences in {runs['fast']['seconds']:.0f} seconds"
    claim += f" and the bundled taggers in {quickest:.0f} to {slowest:.0f}"
    assert plain(marked(claim, is_stale(record))) in plain(README)
    assert max(runs[domain]["peak_bytes"] for domain in (*DOMAINS, "fast")) < 200e6
    assert "in under 200 MB" in plain(README)
    peers = f"takes {runs['svm']['seconds']:.0f} seconds there and model2vec {runs['model2vec']['seconds']:.0f}."
    assert peers in plain(README)
    quality = {name: record["taggers"][name]["quality"]["avg_f1"] for name in ("fast", "svm", "model2vec")}
    assert max(quality, key=quality.get) == "fast"


def test_the_case_table(results):
    test = results.benchmark("cases")["cpu"]["test"]
    right, wrong, missed = np.sum([each for labels in test["elements"].values() for each in labels.values()], 0)
    assert f"On {sum(test['judgments'].values())} real judgments that" in README
    assert f"this test, {right / (right + wrong):.0%} of those cells are right" in README
    assert f"cover {right / (right + missed):.0%} of" in README
    labels = [label for domain in test["elements"] for label in read_manifest(BUNDLED / domain).labels]
    assert f"{sum(label.weak for label in labels)} of the {len(labels)} bundled labels" in README
