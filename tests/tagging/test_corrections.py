"""Correcting in the page, in a real browser, and what `tag` and `train` make of the saved file."""

import csv
import json
import random
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from legal_lt import Tagger, audit, case_table, estimate, train
from legal_lt.cli.main import app
from legal_lt.data.corpus import Label
from legal_lt.data.document import Document, Sentence
from legal_lt.data.errors import UserError
from legal_lt.data.files import ASSETS
from legal_lt.data.load import load_corpus
from legal_lt.tagging.batch import tag_files
from legal_lt.tagging.corrections import Corrections
from legal_lt.tagging.output import write
from legal_lt.tagging.tagged import Tagged

SAMPLE = ASSETS / "sample" / "judgment.txt"
LABELS = (Label("DV1", "婚后有子女"), Label("DV4", "支付抚养费", weak=True))
TEXTS = {
    "divorce.txt": "原告林某与被告何某离婚纠纷一案，已审理终结。\n"
    "原告诉称，被告实施家庭暴力，请求离婚、分割夫妻共同财产。\n"
    "经审理查明，双方于2012年生育一女。双方没有夫妻共同债务。\n本院认为，感情尚未破裂。判决如下：不准予离婚。",
    "loan.txt": "原告林某与被告何某民间借贷纠纷一案，已审理终结。\n判决如下：被告归还原告借款5万元。",
    "theft.txt": "刑事判决书\n经审理查明，被告人向林某借款5万元后逃匿。\n判决如下：被告人犯诈骗罪。",
}


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines(keepends=True)))


def rows_frame(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, keep_default_na=False)
    return pd.read_excel(path, keep_default_na=False, engine="openpyxl")


def saved(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def shown_table(page):
    """The overview's standings, by case and label, as their tooltips give them."""
    cells = "rows => rows.map(row => [...row.querySelectorAll('td')].map(cell => cell.title))"
    return [dict(title.rsplit(": ", 1) for title in row) for row in page.locator("#rows tr").evaluate_all(cells)]


def standings(path):
    rows = rows_of(path)
    headings = [key for key in rows[0] if f"evidence ({key})" in rows[0]]
    return [{key.partition(" ")[2]: row[key] or "none" for key in headings} for row in rows]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(SAMPLE, folder / "a.txt")
    for name, text in TEXTS.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def two_cases(name="a", text="双方育有一女。"):
    sentences = [Sentence(text, section="findings"), Sentence("被告每月给付1,200元。", section="findings")]
    scores, cuts = np.array([[0.9, 0], [0, 0.1]], np.float32), np.full(2, 0.5, np.float32)
    return [Tagged(Document(id_, sentences), LABELS, scores, cuts) for id_ in (name, "b")]


def test_the_page_shows_and_exports_the_case_table(tmp_path, folder, visit):
    tag_files(folder, None, tmp_path / "a.html")
    tag_files(folder, None, tmp_path / "a.csv", table="cases")
    page, table = visit(tmp_path / "a.html"), standings(tmp_path / "a.csv")
    assert shown_table(page) == table
    assert {value for row in table for value in row.values()} >= {"ruled", "found", "rejected", "n/a", "none"}
    export = saved(page, "#export", tmp_path / "export.csv")
    assert pd.read_csv(export).equals(pd.read_csv(tmp_path / "a.csv"))
    page.get_by_label("outcome").select_option(label="granted")
    assert [Path(row["doc"]).name for row in rows_of(saved(page, "#export", export))] == ["a.txt"]
    page.click("#reset")
    page.click("#rows >> text=divorce.txt")
    assert "denied, rejected" in page.inner_text(".hit:has-text('没有夫妻共同债务')")


def test_correct_reload_save_apply_and_train(tmp_path, visit, sample_model):
    old, missed = Tagger.load(sample_model), "二人各住一处已有三载。"
    near_miss = "经审理查明，邻居家的母猫于2012年生育一窝小猫。"
    (judgment := tmp_path / "a.txt").write_text(f"{near_miss}\n判决如下：\n{missed}", "utf-8")
    tag_files(judgment, old, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    wrong, label = old.tag(judgment)[0], old.labels[0]
    assert wrong["labels"] == [label.id]
    lacking = next(each for each in old.labels if each.name == "婚后分居")

    page.locator(".hit", has_text=wrong["text"]).locator(".tag").click()
    page.click("dialog >> text=Reject >> nth=-1")
    page.click(f"text={missed}")
    page.select_option("#which", label=f"{lacking.title} ({lacking.id})")
    page.click("dialog .choice.ruled")
    page.reload()
    assert page.inner_text("#save b") == "2" and page.locator("#elements .cell.ruled", has_text=lacking.title).count()
    file = saved(page, "#save", tmp_path / "corrections.csv")

    command = ["tag", judgment, "--model", sample_model, "--corrections", file, "--table", "cases"]
    assert CliRunner().invoke(app, [*map(str, command), "--out", str(tmp_path / "a.csv")]).exit_code == 0
    (row,), heading = rows_of(tmp_path / "a.csv"), f"{lacking.id} {lacking.name}"
    assert (row[heading], row[f"evidence ({heading})"]) == ("ruled", missed)
    assert set(row["corrected"].split("; ")) == {label.id, lacking.id}

    def answers(tagger):
        given = tagger.predict_proba([wrong["text"], missed]) >= tagger.thresholds
        return given[0, old.labels.index(label)], given[1, old.labels.index(lacking)]

    new = train("sample/train", add=file)
    assert new.labels == old.labels and (answers(old), answers(new)) == ((True, False), (False, True))


def test_any_corrections_give_the_same_table_in_the_page_and_from_tag(tmp_path, folder, visit):
    tag_files(folder, None, tmp_path / "a.html")
    page, draw = visit(tmp_path / "a.html"), random.Random(0)
    for _ in range(30):
        page.locator("#rows th button").nth(draw.randrange(3)).click()
        targets = page.locator(draw.choice([".tag", ".tag", ".cell", ".add"]))
        targets.nth(draw.randrange(targets.count())).press("Enter")
        if not page.input_value("#which") or draw.random() < 0.2:
            page.select_option("#which", index=draw.randrange(1, 20))
        choices = page.locator("dialog [data-press]:enabled")
        choices.nth(draw.randrange(choices.count())).press("Enter")
    file, table = saved(page, "#save", tmp_path / "corrections.csv"), shown_table(page)
    export = pd.read_csv(saved(page, "#export", tmp_path / "export.csv"))
    summary = tag_files(folder, None, tmp_path / "b.csv", table="cases", corrections=file)
    assert not summary.unmatched and standings(tmp_path / "b.csv") == table
    applied = pd.read_csv(tmp_path / "b.csv")
    same = [name for name in applied if not name.startswith(("score (", "evidence ("))]
    assert list(export) == list(applied) and export[same].equals(applied[same])

    tag_files(folder, None, tmp_path / "b.html", corrections=file)
    assert shown_table(visit(tmp_path / "b.html")) == table
    again = saved(page, "#save", tmp_path / "again.csv")
    assert sorted(map(str, rows_of(again))) == sorted(map(str, rows_of(file)))


def test_by_keyboard_alone(tmp_path, visit):
    write(two_cases(), tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    while page.evaluate("document.activeElement.id") != "reader":
        press(page, "Tab")
    press(page, "ArrowDown", "Tab", "a", "ArrowDown", "Enter", "End", "Tab", "Enter")  # accept one, and add one
    press(page, "n", "Tab", "x", "u", "Enter", "4")  # the next case's cell: reject, undo, and change
    with page.expect_download() as download:
        page.press("#save", "Enter")
    found = [(row["doc"], row["index"], row["label"], row["decision"]) for row in rows_of(download.value.path())]
    assert found == [("a", "0", "DV1", "found"), ("a", "1", "DV4", "ruled"), ("b", "", "DV1", "alleged")]
    assert "weak" in page.inner_text("#labels button >> nth=1")


def test_markup_and_formulas_in_a_correction_stay_text(tmp_path, visit):
    markup = '=1+1"</script><img src=x onerror="document.title=\'ran\'">'
    write(results := two_cases(markup, markup), tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.press(".tag", "a")
    file = saved(page, "#save", tmp_path / "c.csv")
    assert rows_of(file)[0]["doc"] == rows_of(file)[0]["text"] == f"'{markup}"
    assert load_corpus(file).texts == [markup]
    write(Corrections(file).apply(results), tmp_path / "b.html")
    page = visit(tmp_path / "b.html")
    assert page.inner_text(".hit p") == markup and page.locator(".tag .tick").count() == 1
    assert page.title() == "Legal elements" and not page.locator("img").count()


def test_a_browser_that_stores_nothing_says_so(tmp_path, visit):
    write(two_cases(), tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.evaluate("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }; 0")
    page.press(".tag", "x")
    assert page.is_visible("#risk")
    assert len(rows_of(saved(page, "#save", tmp_path / "c.csv"))) == 1 and not page.is_visible("#risk")


@pytest.fixture
def rejected(tmp_path, folder, visit):
    """A file in which one cell of a.txt is rejected, and with it the sentences that gave it."""
    tag_files(folder, None, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.press(".cell:has-text('支付抚养费')", "x")
    return saved(page, "#save", tmp_path / "corrections.csv")


def test_every_output_has_the_correction(tmp_path, folder, rejected, capsys):
    for name in ("a.jsonl", "a.csv", "a.xlsx", "a.parquet"):
        tag_files(folder, None, tmp_path / name, corrections=rejected)
    tag_files(folder, None, tmp_path / "a.json", "cail", corrections=rejected)
    rows = [int(row["index"]) for row in rows_of(rejected) if row["index"]]
    tables = [pd.read_json(tmp_path / "a.jsonl", lines=True), pd.read_parquet(tmp_path / "a.parquet")]
    tables += [rows_frame(tmp_path / "a.csv"), rows_frame(tmp_path / "a.xlsx")]
    for table in tables:
        assert rows and [row for row, marks in enumerate(table["corrected"]) if "DV4" in marks] == rows
        assert not any("DV4" in table["labels"][row] for row in rows)
    cail = json.loads((tmp_path / "a.json").read_text("utf-8").splitlines()[0])
    assert not any("DV4" in cail[row]["labels"] for row in rows)
    for cases in (
        pd.read_excel(tmp_path / "a.xlsx", "Cases", engine="openpyxl"),
        case_table(folder, corrections=rejected),
    ):
        assert cases["corrected"].fillna("").tolist() == ["DV4", "", "", ""] and pd.isna(cases["DV4 支付抚养费"][0])
    corpus = load_corpus(rejected, known=Tagger.load("divorce").labels)
    assert len(corpus) == len(rows) and corpus.counts[3] == 0 < corpus.counts.sum()  # the other labels stay
    with pytest.raises(UserError, match="nothing to learn"):
        load_corpus(rejected, known=Tagger.load("loan").labels)
    with pytest.raises(UserError, match="part of the input"):
        tag_files(folder, None, rejected, overwrite=True, corrections=rejected)


def test_the_file_as_excel_saves_it_and_a_folder_that_moved(tmp_path, folder, rejected):
    table, moved = pd.read_csv(rejected), folder.rename(tmp_path / "moved")
    table["doc"], table["my notes"] = "1.10102E+17", "checked"
    table[::-1].to_csv(tmp_path / "gbk.csv", index=False, encoding="gb18030", sep=";")
    table.to_csv(tmp_path / "western.csv", index=False, encoding="cp1252", errors="replace")
    table.to_excel(tmp_path / "c.xlsx", index=False)
    for source in (table, *(tmp_path / name for name in ("gbk.csv", "western.csv", "c.xlsx"))):
        summary = tag_files(moved, None, tmp_path / "out.xlsx", corrections=source, overwrite=True)
        assert summary.corrections == len(table)
    assert "Notes" in openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames
    expected = sorted(load_corpus(rejected).texts)
    assert all(sorted(load_corpus(tmp_path / name).texts) == expected for name in ("gbk.csv", "c.xlsx"))
    with pytest.raises(UserError, match="question marks"):
        load_corpus(tmp_path / "western.csv")


def test_a_correction_that_no_longer_matches_is_reported(tmp_path, folder, rejected, caplog):
    (folder / "a.txt").write_text(SAMPLE.read_text("utf-8").replace("林某", "丁某"), "utf-8")
    done = CliRunner().invoke(app, ["tag", str(folder), "--corrections", str(rejected), "--out", f"{tmp_path}/b.csv"])
    assert done.exit_code == 3 and not any(row["corrected"] for row in rows_of(tmp_path / "b.csv"))
    assert "line 2" in caplog.text + done.output and "text has changed" in caplog.text + done.output

    row = {"doc": str(folder / "loan.txt"), "label": "LN5", "decision": "Alleged"}
    rows = [
        row,
        row | {"doc": "gone.txt"},
        row | {"label": "DV1"},
        row | {"text": "别的句子。"},
        row | {"decision": ""},
    ]
    summary = tag_files(folder, None, tmp_path / "c.csv", corrections=rows)
    assert summary.corrections == 1
    for note, words in zip(summary.unmatched, ("no input", "not looked for", "no longer has"), strict=True):
        assert words in note


@pytest.mark.parametrize(
    ("change", "words"),
    [({"decision": "maybe"}, "a decision"), ({"decision": "denied"}, "about a case"), ({"index": "x"}, "the index")],
)
def test_a_wrong_row_is_refused(change, words):
    with pytest.raises(UserError, match=f"row 1.*{words}"):
        Corrections([{"doc": "a", "label": "DV1", "decision": "found"} | change])


def test_a_case_in_parts(tmp_path, visit):
    first, other = two_cases()
    results = [first, other, Tagged(first.document, LABELS, first.scores, first.thresholds, first_index=2)]
    write(results, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.press(".tag >> nth=1", "x")
    corrected = Corrections(saved(page, "#save", tmp_path / "c.csv")).apply(results)
    assert [each[0]["labels"] for each in corrected] == [["DV1"], ["DV1"], []]


def test_an_audit_is_checked_in_the_page(tmp_path, visit):
    results = [two_cases(f"=case, {n}", '育有"一女"，\n现年三岁。')[0] for n in range(20)]
    write(results, tmp_path / "a.html")
    write(results, cases := tmp_path / "cases.csv", table="cases")
    drawn, page, alerts = audit(cases, 3, sheet := tmp_path / "audit.csv"), visit(tmp_path / "a.html"), []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.accept()))
    with page.expect_event("dialog"):
        page.set_input_files("#sheet", cases)
    page.set_input_files("#sheet", sheet)
    page.wait_for_selector("#questions")
    assert "not an audit" in alerts[0] and page.locator("#rows tr").count() == 3
    for row in drawn.rows:
        assert page.inner_text("#reader h2") == row[0]
        page.press("#questions input >> nth=0", "Space")
        page.press("text=No to the rest", "Enter")
        press(page, "n")
    page.reload()
    assert page.inner_text("#progress") == "Audit: 3 of 3 cases checked" and page.is_disabled("#save")
    checked = saved(page, "#save-audit", tmp_path / "checked.csv")
    assert [(row["DV1 婚后有子女"], row["DV4 支付抚养费"]) for row in rows_of(checked)] == [("1", "0")] * 3
    assert estimate(cases, checked).to_frame()["estimate"].tolist() == [1, 0]
    page.click("#close-audit")
    assert page.inner_text("#count") == "20 cases"


def test_a_bundled_tagger_learns_only_its_own_labels():
    row = {"doc": "a", "decision": "none", "labels": "", "stamp": ""}
    rows = [row | {"label": "DV1", "text": "原告：林某，女，1985年3月2日出生。"}]
    rows += [row | {"label": "LN5", "text": "被告应还钱。", "decision": "ruled"}]
    old, new = Tagger.load("divorce"), train(add=pd.DataFrame(rows), start="divorce")
    before, after = (tagger.predict_proba([rows[0]["text"]])[0, 0] for tagger in (old, new))
    assert new.labels == old.labels and after < before
