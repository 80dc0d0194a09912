"""The writers, on results that are made by hand."""

import csv
import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from io import StringIO

import numpy as np
import openpyxl
import pytest
from rich.console import Console

from legal_lt import UserError, load_corpus
from legal_lt.data.corpus import Label
from legal_lt.data.document import Document, Sentence
from legal_lt.tagging.evidence import word_evidence
from legal_lt.tagging.output import FORMATS, sheets, write
from legal_lt.tagging.output.terminal import show
from legal_lt.tagging.tagged import Tagged

LABELS = (Label("DV1", "婚后有子女"), Label("DV4", "支付抚养费"))
ODD = ["=1+1", "=== 以下无正文 ===", "+86", "-1", "@a", "<script>x</script>", "<r>&</r>", "{=A1}", 'a,"b"\nc', "007"]


def tagged(texts, scores=None, doc="a.txt", labels=LABELS, sections=None, meta=None, first_index=0):
    scores = np.resize([0.9, 0.9, 0.1], (len(texts), len(labels))) if scores is None else scores
    sentences = [Sentence(text, section=sections and sections[at]) for at, text in enumerate(texts)]
    document, thresholds = Document(doc, sentences, meta=meta or {}), np.full(len(labels), 0.5, np.float32)
    return Tagged(document, labels, np.array(scores, np.float32), thresholds, first_index)


def case_rows(results, path):
    write(results, path, table="cases" if path.suffix == ".csv" else None)
    if path.suffix == ".csv":
        header, *rows = csv.reader(StringIO(path.read_text("utf-8-sig")))
    else:
        header, *rows = openpyxl.load_workbook(path)["Cases"].values
    assert len(set(header)) == len(header)
    return [{key: cell for key, cell in zip(header, row, strict=True) if cell not in ("", None)} for row in rows]


@pytest.mark.parametrize("format", ["jsonl", "cail", "csv", "xlsx"])
def test_output_reads_back(tmp_path, format):
    result = tagged(ODD)
    write(result, tmp_path / "out", format)
    corpus = load_corpus(tmp_path / "out", LABELS)
    assert corpus.texts == ODD
    assert (corpus.targets == result.predicted).all()


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize(
    "ids", [["Fees, costs", "Fees"], ["a;b", "c、d"], ["late", "fee", "late fee"], ["-x", "=y"], ["text", "1", "End."]]
)
def test_odd_label_ids_read_back_without_a_label_file(tmp_path, name, ids):
    labels = tuple(map(Label, ids))
    result = tagged(list("abcde"), np.r_[np.eye(3), np.ones((1, 3)), np.zeros((1, 3))][:, : len(ids)], labels=labels)
    write(result, tmp_path / name)
    assert (load_corpus(tmp_path / name).relabel(labels).targets == result.predicted).all()


def test_every_text_in_a_workbook_is_text(tmp_path):
    meta = {"=A1": "=A2", "long": 110102202100001234, "year": 2021, "list": ["=x"], "link": "http://localhost/"}
    write(tagged([*ODD, "bell\x07"], doc="110102202100001234", meta=meta, labels=(Label("=L"),)), tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert [cell.value for cell in book["Sentences"]["D"]][1:-1] == ODD
    case = dict(zip(*book["Cases"].values, strict=True))
    assert (case["doc"], case["long"], case["year"]) == ("110102202100001234", "110102202100001234", 2021)


@pytest.mark.parametrize("table", ["sentences", "cases"])
def test_no_csv_cell_is_a_formula(tmp_path, table):
    result = tagged([*ODD, "\t=1"], doc="=D", meta={"=A1": "@A2"}, labels=(Label("=L", "+N"),))
    write(result, tmp_path / "a.csv", table=table)
    cells = [cell for row in csv.reader(StringIO((tmp_path / "a.csv").read_text("utf-8-sig"))) for cell in row]
    assert "'=D" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_case_table_tells_the_party_from_the_court(tmp_path, name):
    scores, sections = [[0.99, 0.9], [0.6, 0.1], [0.7, 0.4]], ["claim", "findings", "reasoning"]
    results = [
        tagged(["诉称", "查明", "确认"], scores, sections=sections, meta={"cause": "离婚纠纷"}),
        tagged(["判决"], [[0.1, 0.8]], "b.txt", sections=["ruling"], meta={"地区": "青川", "doc": "other"}),
    ]
    first, second = case_rows(results, tmp_path / name)
    assert (first["DV1 婚后有子女"], first["evidence (DV1 婚后有子女)"]) == ("found", "确认")
    assert (first["DV4 支付抚养费"], first["cause"]) == ("alleged", "离婚纠纷")
    assert (second["DV4 支付抚养费"], second["地区"], second["doc (input)"]) == ("ruled", "青川", "other")
    assert "DV1 婚后有子女" not in second


@pytest.mark.parametrize(
    ("section", "text", "standing"),
    [
        ("ruling", "二、驳回原告要求支付抚养费的诉讼请求。", "rejected"),
        ("ruling", "判决如下：不准予林某与何某离婚。", "rejected"),
        ("ruling", "（一）不准林某与何某离婚。", "rejected"),
        ("ruling", "被告每月支付抚养费800元，驳回原告的其他请求。", "ruled"),
        ("reasoning", "抚养费以800元为宜，超出部分不予支持。", "found"),
    ],
)
def test_a_refused_claim_is_not_shown_as_granted(tmp_path, section, text, standing):
    (case,) = case_rows([tagged([text], [[0.1, 0.9]], sections=[section])], tmp_path / "a.csv")
    assert case["DV4 支付抚养费"] == standing


@pytest.mark.parametrize("order", ["驳回原告的诉讼请求。", "准予双方离婚。"])
def test_the_law_on_divorce_is_no_finding(tmp_path, order):
    texts, sections = ["请求准予离婚。", "感情确已破裂的，应准予离婚。", order], ["claim", "reasoning", "ruling"]
    result = tagged(texts, [[0.9], [0.9], [0.1]], labels=(Label("DV9"),), sections=sections)
    assert case_rows([result], tmp_path / "a.csv")[0]["DV9"] == "alleged"


def test_a_weak_label_is_marked_in_every_output(tmp_path):
    result = tagged(["a"], labels=(LABELS[0], replace(LABELS[1], weak=True)))
    assert case_rows([result], tmp_path / "a.xlsx")[0]["weak_labels"] == "DV4" and result[0]["weak"] == ["DV4"]
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book["Cases"]["D1"].value == "DV4 支付抚养费" and book["Sentences"]["F2"].value.endswith("支付抚养费 (weak)")
    assert "D1:D1048576" in [str(each.sqref) for each in book["Cases"].conditional_formatting]


def test_a_case_that_comes_back_is_one_row(tmp_path):
    parts = [tagged(["a"], [[1, 0]], "A"), tagged(["b"], [[0, 0]], "B"), tagged(["c"], [[0, 1]], "A", first_index=1)]
    first, second = case_rows(parts, tmp_path / "a.csv")
    assert (first["DV1 婚后有子女"], first["DV4 支付抚养费"]) == ("mentioned", "mentioned")
    assert second["doc"] == "B" and not {"DV1 婚后有子女", "DV4 支付抚养费"} & set(second)


def test_a_table_too_long_for_excel_is_kept_whole(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sheets, "MAX_ROWS", 4)
    for name, message in (("a.xlsx", "spread over 4 sheets"), ("a.csv", "Excel opens only 4")):
        write(tagged(ODD), tmp_path / name)
        assert message in caplog.text
        assert load_corpus(tmp_path / name).texts == ODD


def test_a_cell_too_long_for_excel_is_named(tmp_path, caplog):
    text = "𠀀" * 20_000  # two UTF-16 units each
    write(tagged([text]), tmp_path / "a.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx")["Sentences"]["D2"].value
    assert cell.endswith("more characters]") and len(cell.encode("utf-16-le")) <= 2 * 32_767
    assert "sheet 'Sentences', row 2, column 'text'" in caplog.text
    write(tagged([text]), tmp_path / "a.csv")
    assert "from row 2" in caplog.text and load_corpus(tmp_path / "a.csv").texts == [text]


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_leaves_the_old_file(tmp_path, format):
    (tmp_path / "out").write_text("old")

    def results():
        yield tagged(ODD)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(results(), tmp_path / "out", format, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("format", FORMATS)
def test_no_results_and_no_sentences(tmp_path, format):
    write([], tmp_path / "none", format)
    write(tagged([]), tmp_path / "empty", format)
    assert len(list(tmp_path.iterdir())) == 2


def test_two_taggers_do_not_share_a_table(tmp_path):
    with pytest.raises(UserError, match="other labels"):
        write([tagged(["a"]), tagged(["b"], labels=LABELS[::-1])], tmp_path / "a.csv")


@pytest.mark.parametrize("format", ["jsonl", "cail", "csv", "html"])
def test_memory_is_flat(tmp_path, format):
    def peak(count):
        tracemalloc.start()
        write((tagged([f"{n:03}" * 200] * 5) for n in range(count)), tmp_path / "out", format, overwrite=True)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(110) + 300_000 > peak(800)  # both are over twice what a writer holds at once


def test_terminal_obeys_nothing_in_the_text():
    console = Console(file=StringIO(), force_terminal=True, color_system=None)
    show([tagged(["\x1b[2J[bold]a[/] :smile:"], doc="\x1b]0;x\x07", labels=(Label("A", "[red]\x9b"),))], console)
    shown = console.file.getvalue()
    assert not set(shown) & set("\x1b\x07\x9b")
    assert "[bold]a[/] :smile:" in shown and "[red]\\x9b 0.90" in shown


def test_jsonl_keeps_indices_and_offsets(tmp_path):
    result = tagged(["a"], first_index=3)
    write(replace(result, document=Document("a", [Sentence("a", 1, 2, "claim")])), tmp_path / "a.jsonl")
    record = json.loads((tmp_path / "a.jsonl").read_bytes())
    assert [record[key] for key in ("index", "start", "end", "section")] == [3, 1, 2, "claim"]


@pytest.mark.parametrize("text", ["", "。", "要", "甲乙丙，" * 5000 + "要", "要" + "长" * 50_000])
def test_word_evidence_is_bounded(text):
    asked = []

    def predict(texts):
        asked.extend(texts)
        return np.array([[0.9 if "要" in each else 0.3] for each in texts]).reshape(-1, 1)

    (found,) = word_evidence([text], np.array([[0.9]]), np.array([[True]]), predict)
    assert len(asked) <= 12 + 14
    assert ("要" in text) == any("要" in text[start:end] for start, end in found[0])


def test_writers_import_no_torch():
    code = "import sys, legal_lt.tagging.batch, legal_lt.tagging.report; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
