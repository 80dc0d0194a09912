"""`audit` and `estimate`, on invented case tables whose true rates are known."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import hypergeom
from typer.testing import CliRunner

from legal_lt import UserError, audit, case_table, estimate
from legal_lt.cli.main import app
from legal_lt.data.files import ASSETS
from legal_lt.data.tables.label_files import read_labels
from legal_lt.review.rates.intervals import Strata, corrected_rate, interval, simulate_audits
from legal_lt.tagging.batch import tag_files
from legal_lt.tagging.cases.table import label_heading

COMMON, RARE = "DV1 婚后有子女", "DV4 支付抚养费"


def invented(count=600, seed=0):
    "A case table, and the truth by doc."
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"doc": [f"{n:04}" for n in range(count)], "kind": "judgment", "domain": "divorce"})
    table = table.assign(duplicate_of="", year=rng.choice([2019, 2020, 2021], count))
    truth = pd.DataFrame({COMMON: rng.random(count) < 0.5, RARE: rng.random(count) < 0.03}, table["doc"]).astype(int)
    for name in truth:
        flagged = rng.random(count) < np.where(truth[name], 0.75, 0.02)
        table[name] = np.where(flagged, rng.choice(["ruled", "found"], count), rng.choice(["", "alleged"], count))
        table[f"evidence ({name})"], table[f"score ({name})"] = np.where(flagged, "=双方育有一女。", ""), 0.9
    return table, truth


def filled(table, truth, size=100, **options):
    sheet = audit(table, size, **options).to_frame()
    return sheet.assign(
        **{name: truth.loc[sheet["doc"], name].to_numpy().astype(object) for name in truth if name in sheet}
    )


TABLE, TRUTH = invented()
SHEET = filled(TABLE, TRUTH)
CLEAN = estimate(TABLE, SHEET).labels


@pytest.mark.parametrize("case", json.loads(Path(__file__).with_name("ppi_reference.json").read_bytes())["audits"])
def test_agrees_with_ppi_py(case):
    strata = Strata(*(np.array(case[name]) for name in Strata._fields))
    size, width = sum(case["checked"]), np.ptp(case["interval"])
    assert corrected_rate(strata) == pytest.approx(case["estimate_at_our_slope"], abs=1e-12)
    assert corrected_rate(strata) == pytest.approx(case["estimate"], abs=width / 10)
    if size == 1000:  # where the normal approximation is good
        assert interval(strata) == pytest.approx(case["interval"], abs=width / 10)


@pytest.mark.parametrize(
    ("cases", "size"), [(150, 5), (150, 60), (400, 150), (20_000, 15), (20_000, 60), (20_000, 150)]
)
def test_intervals_hold_for_any_rate_and_tagger(cases, size):
    rng = np.random.default_rng(size)
    for seed, rate in enumerate(np.geomspace(0.003, 0.99, 15)):
        true = round(rate * cases)
        right, wrong = round(true * rng.uniform(0.2, 1)), round(true * rng.uniform(0, 0.6) * (1 - rate))
        low, high = interval(simulate_audits([[cases - true - wrong, true - right], [wrong, right]], size, 3000, seed))
        assert np.mean((low <= true / cases) & (true / cases <= high)) >= 0.93, (true, right, wrong)


@pytest.mark.parametrize("size", [15, 60, 150])
def test_intervals_hold_when_the_tagger_flags_nothing(size):
    cases, found = 3000, np.arange(size + 1)
    counts = np.broadcast_arrays(cases, size, found)
    low, high = interval(Strata(*(each[:, None] * [1, 0] for each in counts)))
    true = np.arange(0, 1500, 7)[:, None]
    held = (low <= true / cases) & (true / cases <= high)
    assert (hypergeom.pmf(found, cases, true, size) * held).sum(1).min() >= 0.94


def test_the_bias_goes_and_a_census_is_exact():
    assert CLEAN["DV1"].raw < CLEAN["DV1"].low < TRUTH[COMMON].mean() < CLEAN["DV1"].high
    census = estimate(TABLE, filled(TABLE, TRUTH, 10_000)).labels["DV4"]
    assert [census.low, census.estimate, census.high] == pytest.approx([TRUTH[RARE].mean()] * 3)


def test_an_audit_without_errors_keeps_the_raw_rate_and_some_doubt():
    agreed = TABLE.set_index("doc")[[COMMON]].isin(["ruled", "found"]).astype(int)
    rate = estimate(TABLE, filled(TABLE, agreed, 60, labels=["DV1"])).labels["DV1"]
    assert rate.estimate == pytest.approx(rate.raw) and rate.low < rate.raw - 0.02 and rate.high > rate.raw + 0.02


def test_the_commands_with_a_workbook_filled_in(tmp_path):
    cases, sheet = tmp_path / "cases.csv", tmp_path / "audit.xlsx"
    TABLE.to_csv(cases, index=False)

    def run(*words):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    run("audit", cases, "--size", 100, "--out", sheet)
    book = openpyxl.load_workbook(sheet)
    header, *rows = book["Audit"].rows
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}  # no formula
    for name in TRUTH:
        for row in rows:
            cell = row[[each.value for each in header].index(name)]
            assert cell.value is None
            cell.value = int(TRUTH.loc[row[0].value, name])
    book.save(sheet)
    found = json.loads(run("estimate", cases, "--checked", sheet, "--json"))["labels"]
    assert found == {id_: vars(rate) for id_, rate in CLEAN.items()}
    outputs = "--out", tmp_path / "rates.xlsx", "--chart", tmp_path / "rates.png"
    printed = run("estimate", cases, "--checked", sheet, "--by", "year", "--model", "divorce", *outputs)
    assert "2021" in printed and "bundled divorce tagger" in printed and "precision" in printed
    assert (
        openpyxl.load_workbook(tmp_path / "rates.xlsx")["Rates"].max_row == 9
        and (tmp_path / "rates.png").stat().st_size
    )
    with pytest.raises(UserError, match="already exists"):
        audit(cases, 10, sheet)
    with pytest.raises(UserError, match="one of the inputs"):
        estimate(cases, sheet, out=sheet, overwrite=True)


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_table_that_tag_wrote(tmp_path, suffix):
    out = tmp_path / f"cases.{suffix}"
    tag_files(ASSETS / "sample/judgment.txt", "divorce", out, table="cases" if suffix == "csv" else None)
    sheet = audit(out, 5, labels=["婚后有子女"]).to_frame()
    assert len(sheet) == 1 and sheet[f"evidence ({COMMON})"][0] and sheet["case_number"][0]
    assert estimate(out, sheet.assign(**{COMMON: 1})).labels["DV1"].estimate == 1


def test_the_bundled_taggers_are_named_where_tag_chose_them():
    loan = "原告甲与被告乙民间借贷纠纷一案，本院立案受理。本院认为，被告向原告借款5万元。判决如下：被告返还借款。"
    table = case_table([(ASSETS / "sample/judgment.txt").read_text("utf-8"), loan])
    sheet = audit(table, 5, labels=["DV1"]).to_frame().assign(**{COMMON: 1})
    found = estimate(table, sheet)
    assert found.labels["DV1"].left_out["other domain"] == 1 and "bundled divorce tagger" in found.methods


def test_files_as_excel_saves_them(tmp_path):
    for name, frame in (("cases", TABLE), ("sheet", SHEET.replace({1: "是", 0: " No"}))):
        frame = frame.assign(doc=frame["doc"].astype(int)).sample(frac=1, random_state=0)
        frame.to_csv(tmp_path / f"{name}.csv", sep=";", encoding="gb18030", index=False)
    assert estimate(tmp_path / "cases.csv", tmp_path / "sheet.csv").labels == CLEAN
    assert estimate(TABLE, SHEET.assign(doc="1.10102E+17")).labels == CLEAN
    with pytest.raises(UserError, match="Excel has rounded"):
        audit(TABLE.assign(doc="1.10102E+17"), 10)


def test_a_released_table_and_a_plain_sample():
    table = TABLE.drop(columns=["kind", "domain", "duplicate_of"])
    found = estimate(table, SHEET[["doc", COMMON, RARE]].set_axis(["Doc", "dv1", "支付抚养费"], axis=1))
    assert found.labels == CLEAN and "taken to be" in found.methods and "withheld" in " ".join(found.notes)
    assert estimate(table[["doc", COMMON, RARE]], SHEET).labels == CLEAN


def test_what_is_left_out_is_counted():
    table = TABLE.assign(weak_labels="DV4", cause="")
    table.loc[:9, "kind"], table.loc[10:29, "duplicate_of"], table.loc[30:59, "domain"] = "withheld", "0100", "loan"
    table.loc[60:64, ["domain", "cause"]], table.loc[65:104, RARE] = ("", "盗窃罪"), "n/a"
    sheet = audit(table, 100).to_frame()
    assert sheet["doc"].min() >= "0065" and ((sheet[RARE] == "n/a") == (sheet["doc"] <= "0104")).all()
    found = estimate(table, filled(table, TRUTH))
    assert found.labels["DV4"].left_out == {"withheld": 10, "duplicate": 20, "other domain": 35, "n/a": 40}
    assert [(rate.cases, rate.weak) for rate in found.labels.values()] == [(535, False), (495, True)]
    assert found.labels["DV1"].raw == table[COMMON][65:].isin(["ruled", "found"]).mean()
    assert "10 withheld, 20 duplicated, 35 of another domain" in found.methods and "(weak)" in found.methods


def test_an_added_label_has_the_domain_of_the_bundled_ones():
    mine = "MY1 赌博恶习"
    table = TABLE.assign(**{mine: TABLE[COMMON]})
    table.loc[:99, "domain"] = "loan"
    sheet = audit(table, 1000, labels=["MY1"]).to_frame()
    assert set(sheet["doc"]) == set(table["doc"][100:])
    rate = estimate(table, sheet.assign(**{mine: TRUTH.loc[sheet["doc"], COMMON].to_numpy()})).labels["MY1"]
    assert (rate.cases, rate.left_out["other domain"]) == (500, 100)
    assert rate.estimate == pytest.approx(TRUTH[COMMON][100:].mean())

    alone = table[["doc", "kind", "domain", mine]]
    loan = label_heading(read_labels(ASSETS / "labels/loan.json")[0])
    for no_domain in (alone, alone.assign(**{"DV1 mine too": "found"}), table.assign(**{loan: "found"})):
        assert len(audit(no_domain, 1000, labels=["MY1"]).to_frame()) == 600


def test_cases_that_share_a_doc():
    orders = TABLE[:200].assign(kind="order", **{COMMON: ""})
    table = pd.concat([TABLE, orders, TABLE[:5]])
    sheet = filled(table, TRUTH, 10_000, labels=["DV1"])
    sheet.loc[sheet["kind"] == "order", COMMON] = 0
    found = estimate(table[::-1], sheet, by="kind")
    rate = found.labels["DV1"]
    assert (rate.cases, rate.left_out["duplicate"], rate.sample_only) == (800, 5, False)
    assert [group.estimate for group in rate.groups.values()] == pytest.approx([TRUTH[COMMON].mean(), 0])
    with pytest.raises(UserError, match="several cases have this doc"):
        estimate(table, SHEET[["doc", COMMON]])


def test_a_group_is_estimated_like_a_table_of_its_own():
    table = TABLE.copy()
    table.loc[table.index[~table["doc"].isin(SHEET["doc"])][0], "year"] = 999
    found = estimate(table, SHEET, by="year")
    groups, plain = found.labels["DV1"].groups, SHEET[["doc", COMMON]]
    alone = estimate(table[table["year"] == 2020], plain[SHEET["year"] == "2020"]).labels["DV1"]
    assert vars(groups["2020"]).items() <= vars(alone).items() and list(groups) == ["999", "2019", "2020", "2021"]
    assert (groups["999"].estimate, groups["999"].low, groups["999"].high) == (None, 0, 1)
    assert len(found.chart().axes[0].get_yticks()) == 10


def test_cases_without_a_date_can_be_grouped_by_the_year_of_filing():
    numbers = ["（2017）青0102民初2019号", "(2014)青民一（民）初字第1号", "青0102民初2019号", ""]
    table = TABLE.assign(year="", case_number=numbers * 150)
    assert "--by filing_year" in " ".join(estimate(table, SHEET, by="year").notes)
    groups = estimate(table, SHEET, by="filing_year").labels["DV1"].groups
    assert {year: rate.cases for year, rate in groups.items()} == {"2014": 150, "2017": 150, "(empty)": 300}
    own = estimate(table.assign(filing_year=2001), SHEET, by="filing_year")
    assert list(own.labels["DV1"].groups) == ["2001"] and "pass --model divorce" in " ".join(own.notes)


def test_corrections_of_the_audited_cases_do_not_hide_the_errors():
    table, seen = TABLE.copy(), TABLE["doc"].isin(SHEET["doc"])
    wrong = seen & (table[COMMON].isin(["ruled", "found"]) != TRUTH[COMMON].to_numpy())
    table.loc[wrong, COMMON] = np.where(TRUTH[COMMON].to_numpy()[wrong], "found", "")
    with pytest.raises(UserError, match="another answer"):
        estimate(table, SHEET)
    table["corrected"] = np.where(wrong, "DV1", "")
    for sheet in (SHEET, SHEET[["doc", COMMON, RARE]]):
        found = estimate(table, sheet)
        assert found.labels["DV1"].estimate == pytest.approx(SHEET[COMMON].mean()) and found.labels["DV1"].sample_only
        assert found.labels["DV4"] == CLEAN["DV4"] and "checked cases alone" in found.methods
    assert not estimate(table, filled(table, TRUTH, seed=1)).labels["DV1"].sample_only  # corrected before the draw


def test_stopping_early_and_leaving_a_label_out():
    found = estimate(TABLE, SHEET[:40].assign(**{RARE: None}))
    assert list(found.labels) == ["DV1"] and found.checked == 40
    assert "first 40 of the 100" in found.notes[0] and "without a rate: DV4" in found.notes[1]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (audit(TABLE, 100).to_frame(), "is not filled in"),
        (SHEET.assign(**{COMMON: SHEET[COMMON][:50]}), "row 51.* empty in 50 of 100"),
        (SHEET.replace({COMMON: {0: None}}), "not taken for 0"),
        *((SHEET.assign(**{COMMON: word}), "is not clear") for word in ("ok", "对", "x", "?", 2, "n/a")),
        (SHEET[SHEET[COMMON] == 1], "not a random sample"),
        (pd.concat([SHEET, SHEET[:1]]), "twice"),
        (SHEET.assign(doc=sorted(SHEET["doc"])), "only some columns sorted"),
        (filled(*invented(500)), "another table"),
        (filled(*invented(seed=1)), "another answer"),
        (SHEET[["doc", COMMON]].assign(doc="other " + SHEET["doc"]), "another table"),
        (SHEET[["doc"]].assign(LN2=1), "no column for a label"),
        (SHEET[["doc", COMMON]].assign(decision="accept"), "holds corrections"),
        (TABLE, "tagger's own answers"),
        (SHEET[[COMMON]], "no column 'doc'"),
    ],
)
def test_a_bad_sheet_gives_a_message_and_no_rate(sheet, message):
    with pytest.raises(UserError, match=message):
        estimate(TABLE, sheet)


def test_no_chart_is_left_behind_when_the_table_cannot_be_written(tmp_path):
    with pytest.raises(UserError, match="End the name in"):
        estimate(TABLE, SHEET, out=tmp_path / "rates.pdf", chart=tmp_path / "rates.png")
    assert not list(tmp_path.iterdir())


def test_other_mistakes_are_named():
    with pytest.raises(UserError, match="not a case table"):
        estimate(SHEET, TABLE)
    with pytest.raises(UserError, match="Did you mean 'year'"):
        estimate(TABLE, SHEET, by="years")
    with pytest.raises(UserError, match="none of the labels of loan"):
        estimate(TABLE, SHEET, model="loan")
    with pytest.raises(UserError, match="no label 'LN2'"):
        audit(TABLE, 10, labels=["LN2"])
    assert "not that the tagger was right" in " ".join(estimate(TABLE, SHEET.assign(**{RARE: 1})).notes)
