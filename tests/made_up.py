"""Made-up run records, for the tests of the reports. They stay in temporary folders."""

import json

import numpy as np

from legal_lt.study.running.plan import Plan
from legal_lt.study.running.records import CURVE, TRAINING_VERSION, Record, write_record

RECALL = {"bml": 0.85, "asl": 0.5, "ren": 1.0, "lawllm": 0.9}  # any other method finds 0.7 of the positives
TEST_SCORES = "macro_precision macro_recall exact_match lexglue_micro_f1 lexglue_macro_f1 mean_ap"
HARDWARE = {"cpu": "a made-up CPU", "gpu": None, "precision": "fp32", "torch": "1", "transformers": "1"}


def rows_of(table):
    "A record's `cases`, from counts [cases, labels, 3]."
    places = np.argwhere(table.any(-1))
    return np.column_stack([places, table[*places.T]]).tolist()


def _history(method, rng):
    weights = np.linspace(0.5, 1.5, 20)
    trace = [
        {
            "step": 50 * at,
            "tail_share": 0.02 + 0.01 * rng.random() + 0.1 * (method == "bml"),
            "label_weights": (weights ** (at / 8) + 0.05 * rng.random(20)).round(3).tolist() * (method == "bml"),
        }
        for at in range(1, 9)
    ]
    scores = (0.4, 0.6, 0.7) if method == "lsan" else (0.5, 0.7, 0.69)  # LSAN is still improving
    return {"trace": trace, "epochs": [{"avg_f1": score, "macro_f1": score} for score in scores]}


def made_up(job):
    "A record whose gold depends only on the task and the run. Labels get rarer down the list."
    gold = np.random.default_rng([len(job.task), job.run]).poisson(np.geomspace(8, 1, 20), (12, 20))
    method, is_classical = job.origin.split()[0].removesuffix("-encoder"), isinstance(job.method, str)
    backbone = "" if is_classical else job.method.model.backbone
    rng = np.random.default_rng([job.run, *f"{method} {job.task} {backbone}".encode()])  # a key would move

    def counts(recall):
        found = rng.binomial(gold, recall)
        return np.stack([found, rng.poisson(0.2, gold.shape), gold - found], -1)

    table = counts(RECALL.get(method, 0.7))
    cost = {"seconds": 300, "tag_per_second": 2000, "train_peak_bytes": 3e9, "tag_peak_bytes": 5e8}
    return Record(
        job=job,
        checksum=job.data,
        commit="abc",
        training_version=TRAINING_VERSION,
        hardware=HARDWARE,
        chosen={} if is_classical else {"backbone": backbone, "parameters": {"lora1": 2_400_000}},
        cost={name: value * rng.uniform(0.5, 1.5) for name, value in cost.items()},
        labels=[f"L{k}" for k in range(20)],
        counts=np.geomspace(3000, 30, 20).astype(int).tolist(),
        dev={"avg_f1": rng.random(), "macro_f1": rng.random()},
        test={name: rng.uniform(0.7, 0.8) for name in TEST_SCORES.split()} | {"hamming_loss": rng.uniform(0.01, 0.02)},
        case_ids=[f"{job.run}-{case}" for case in range(12)],
        cases=rows_of(table),
        curve=[(table.sum(0) + np.array([0, round(10 * (1 - threshold)), 0])).tolist() for threshold in CURVE],
        reliability=[[100, 10 * at + 5, 10 * at + int(rng.integers(10))] for at in range(10)],
        history={} if is_classical else _history(method, rng),
        tuned_thresholds=[0.3] * 20,
        tuned_cases=rows_of(counts(0.95 if method == "asl" else 0.8)),  # tuning puts ASL ahead
    )


def fill(folder, profile, experiments=(), keep=lambda job: True):
    "Write a record for each job of the `experiments` that `keep` accepts."
    plan = Plan(profile, folder)
    for _ in range(2):  # the trials, and then what waited for them
        for _, job, is_ready in list(plan.missing(experiments)):
            if is_ready and keep(job):
                plan.done[job.key] = made_up(job)
                write_record(plan.done[job.key], plan.folder)


def write_benchmarks(folder):
    ways = ("ours", "trainer", "trainer_without_checkpointing")
    benchmarks = {
        "meta-overhead": {
            "backbone": "made/up",
            "layers": None,
            "seconds": {"plain": [10, 10, 10], "head": [13, 13.1, 12.9], "exact": [20, 21, 19]},
            "meta_step_cost": {"head": 0.3, "exact": 1},
        },
        "lora-throughput": {"tokens_per_second": dict.fromkeys(ways, 900), "peak_bytes": dict.fromkeys(ways, 5e9)},
    }
    (folder / "benchmarks").mkdir()
    for name, record in benchmarks.items():
        record |= {"sentences": 9, "hardware": HARDWARE, "training_version": TRAINING_VERSION}
        (folder / "benchmarks" / f"{name}.json").write_text(json.dumps(record))
