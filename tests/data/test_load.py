"""Labelled data in the forms that users have. The sentences are model-written and model-labelled."""

import csv
import io
import json
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from legal_lt.data import files
from legal_lt.data.columns import Columns
from legal_lt.data.corpus import Corpus, Label
from legal_lt.data.errors import UserError
from legal_lt.data.load import load_corpus, write_corpus
from legal_lt.data.tables import targets
from legal_lt.data.tables.label_files import read_labels

INPUTS = Path(__file__).parents[1] / "inputs"
ROWS = [json.loads(line) for line in (INPUTS / "labelled.jsonl").read_text("utf-8").splitlines()]
NAMES = ["婚后有子女", "支付抚养费"]
SCHEMA = (Label("DV1", NAMES[0]), Label("DV4", NAMES[1]))
TABLE = [["案号", "句子", "标签"], *([row["doc"], row["text"], "、".join(row["labels"])] for row in ROWS)]


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return tmp_path / name

    return write


def as_csv(table, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(table)
    return text.getvalue()


def as_xlsx(**sheets):
    book = openpyxl.Workbook()
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
        for cell in (cell for row in sheet.rows for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_lines(objects):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in objects)


def flags(yes, no):
    rows = ([row["doc"], row["text"], *(yes if name in row["labels"] else no for name in NAMES)] for row in ROWS)
    return [["doc", "text", *NAMES], *rows]


def names_of(corpus):
    return [[corpus.labels[k].title for k in row.nonzero()[0]] for row in corpus.targets]


def assert_is_the_sample(corpus, docs=tuple(row["doc"] for row in ROWS)):
    assert corpus.texts == [row["text"] for row in ROWS]
    assert names_of(corpus) == [row["labels"] for row in ROWS]
    assert [label.title for label in corpus.labels] == NAMES
    assert corpus.docs == list(docs)


@pytest.mark.parametrize("name", ["labelled.jsonl", "labelled_excel.csv", "labelled_one_column_per_label.csv"])
def test_the_three_labelled_files_are_one_corpus(name):
    assert_is_the_sample(load_corpus(INPUTS / name))
    assert_is_the_sample(load_corpus(INPUTS / name, SCHEMA))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_encodings_and_separators(save, encoding, separator):
    table = [["标注表"], [], *TABLE[:3], ["", "", ""], TABLE[0], *TABLE[3:]]
    assert_is_the_sample(load_corpus(save("t.csv", as_csv(table, delimiter=separator), encoding)))
    assert_is_the_sample(load_corpus(save("t.jsonl", as_lines(ROWS), encoding)))


FORMS = {
    "array.json": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "json.txt": as_lines(ROWS),
    "doccano.jsonl": as_lines(
        {"id": n, "label": row["labels"], "Comments": [], "doc": row["doc"], "text": row["text"]}
        for n, row in enumerate(ROWS)
    ),
    "doccano.csv": as_csv([["doc", "text", "label"], *([*row[:2], row[2].replace("、", "#")] for row in TABLE[1:])]),
    "pandas.csv": pd.DataFrame(ROWS).to_csv(),
    "tagged.jsonl": as_lines(row | {"index": 0, "scores": {"other": 0.5}, "reason": "", "start": 1} for row in ROWS),
    "guarded.csv": as_csv(TABLE).replace(",===", ",'==="),
    "none.csv": as_csv([*row[:2], row[2] or "无"] for row in TABLE),
    "ticks.csv": as_csv(flags("√", "x")),
    "crosses.csv": as_csv(flags("x", "")),
    "decimals.csv": as_csv(flags("1,00", "0E+00"), delimiter=";"),
    "totals.csv": as_csv([*flags(1, 0), ["Total", "", 2, 2]]),
    "extra.csv": as_csv(
        [*row, *(["index", "notes"] if n == 0 else [n % 2, "ask"])] for n, row in enumerate(flags(1, 0))
    ),
    "flags.xlsx": as_xlsx(data=flags(True, False)),
    "sheets.xlsx": as_xlsx(
        key=[["id", "label"], ["DV1", NAMES[0]]], one=[["表"], [], *TABLE[:4]], two=[TABLE[0], *TABLE[4:]]
    ),
    "tabs.xls": as_csv(TABLE, delimiter="\t"),
    "rows.parquet": pd.DataFrame(ROWS).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(save, name):
    assert_is_the_sample(load_corpus(save(name, FORMS[name])))


@pytest.mark.parametrize("title", ["", "Training data\n\n"])
def test_headerless_rows_are_their_own_documents(save, title):
    text = title + "".join(f"{row['text']}\t{','.join(row['labels'])}\r\n" for row in ROWS)
    assert_is_the_sample(load_corpus(save("t.txt", text)), docs="123456")


def test_a_sentence_about_text_is_no_header(save):
    text = "You agree.\tUSE\nWe may remove any content, data, text, file or link.\nIrish law applies.\tLAW\n"
    assert names_of(load_corpus(save("t.txt", text))) == [["USE"], [], ["LAW"]]


def test_western_excel_csv(save):
    corpus = load_corpus(save("t.csv", "text;labels\nLe défendeur refuse.;résiliation\n", "cp1252"))
    assert (corpus.texts, names_of(corpus)) == (["Le défendeur refuse."], [["résiliation"]])


@pytest.mark.parametrize("encoding, label", [("gb18030", "责任限制"), ("big5", "責任限制")])
def test_english_with_chinese_labels_from_chinese_excel(save, encoding, label):
    rows = "".join(f"We are not liable for any loss that arises under section {n}.,{label}\n" for n in range(30))
    assert names_of(load_corpus(save("t.csv", "text,labels\n" + rows, encoding))) == [[label]] * 30


def test_cail_file_takes_the_labels_beside_it(save):
    cases = [
        [{"sentence": row["text"], "labels": row["labels"]} for row in ROWS if row["doc"] == doc]
        for doc in ("A1", "", "A2")
    ]
    path = save("data.json", as_lines(cases).replace(NAMES[0], "DV1"))
    save("tags.txt", "DV1\nDV4\n")
    save("selectedtags.txt", "\n".join(NAMES), "gb18030")
    assert load_corpus(path).labels == read_labels(path.parent / "tags.txt") == SCHEMA
    assert_is_the_sample(load_corpus(path), docs="111333")


def test_frames_datasets_and_corpora():
    from datasets import ClassLabel, Dataset, Features, List, Value

    frame = pd.DataFrame(ROWS)
    arrays = frame.assign(labels=[np.array(names) if names else np.nan for names in frame.labels])
    features = Features(doc=Value("string"), text=Value("string"), labels=List(ClassLabel(names=NAMES)))
    dataset = Dataset.from_list(ROWS, features=features)
    assert dataset[2]["labels"] == [0, 1]
    for source in (frame, frame.set_index("doc"), arrays, dataset, dataset.with_format("numpy"), ROWS):
        assert_is_the_sample(load_corpus(source))
    corpus = load_corpus(frame)
    assert load_corpus(corpus) is corpus
    assert load_corpus(corpus, SCHEMA).labels == SCHEMA
    with pytest.raises(UserError, match="single table"):
        load_corpus({"train": dataset})


def test_names_that_hold_separators(save):
    path = save("t.csv", 'text,labels\na,担保合同无效|撤销|解除\nb,"支付利息,担保合同无效|撤销|解除"\n')
    assert names_of(load_corpus(path)) == [["担保合同无效|撤销|解除"], ["担保合同无效|撤销|解除", "支付利息"]]
    path = save("u.tsv", "a\tFees, costs,Fees\nb\tfees,\xa0costs\n")
    assert names_of(load_corpus(path, save("labels.txt", "Fees\nFees, costs"))) == [
        ["Fees", "Fees, costs"],
        ["Fees, costs"],
    ]


def test_columns_can_be_named(save):
    path = save("t.csv", as_csv([["Akte", "Satz", "Klasse"], *TABLE[1:]], delimiter=";"))
    assert_is_the_sample(load_corpus(path, columns=Columns("satz", "Klasse", "Akte")))
    with pytest.raises(UserError, match=r"no column is called 'Klase' \(--label-column\). Did you mean 'Klasse'"):
        load_corpus(path, columns=Columns("Satz", "Klase"))


def test_a_row_without_an_id_joins_no_other_document(save, caplog):
    assert load_corpus(save("t.csv", "doc,text,labels\n2,a,A\n,b,\n")).docs == ["2", "row 2"]
    assert "line 3: no document id" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", "", "no sentences"),
        ("t.csv", "text,labels\n", "no sentences"),
        ("t.jsonl", '{"text": "a", "labels": []}\n\n{"text": "b",\n', "line 3: not valid JSON"),
        ("t.jsonl", '{"text": "a", "labels": []}\n7\n', "line 2: expected an object"),
        ("t.jsonl", '{"text": "a", "labels": []}\n{"text": "b"}\n', "line 2: the labels are missing"),
        ("t.jsonl", '{"text": "\\ud83d", "labels": []}', "line 1: .* half a character"),
        ("t.jsonl", '{"text": ["a", "b"], "labels": []}', "line 1: 'text' holds list"),
        ("t.jsonl", '{"text": "a", "label": [[0, 1, "DV1"]]}', "line 1: the labels are spans"),
        ("t.jsonl", '{"text": "a", "labels": [0, 1, 0]}', "line 1: the labels are 3 zeros and ones"),
        ("t.jsonl", '{"text": "a", "score": 0.5}', "no labels were found.*--label-column"),
        ("t.txt", "准予离婚。\n本案现已审理终结。\n", "no labels were found"),
        ("t.txt", "DV1\t准予离婚。\nDV4\t本案现已审理终结。\n", "second column holds sentences"),
        ("t.csv", 'text,labels\n"two\nlines",DV1\nb,DV2\n', "line 4: unknown label 'DV2'"),
        ("t.csv", "text,DV1,DV2\na,0,1\n", "unknown label 'DV2'"),
        ("t.csv", "text,DV1\na,1\nb,maybe\n", "line 3: column 'DV1' has 'maybe'"),
        ("t.csv", "text,labels\na,DV1,DV4\n", "line 2: this row has 3 cells"),
        ("t.csv", 'text,labels\n"a,DV1\nb,DV4\n', "line 2: a quoted cell"),
        ("t.csv", "text,labels\na,\n,DV1\n", "line 3: labels without a sentence"),
        ("t.csv", "text,sentence,labels\na,b,DV1\n", "both 'text' and 'sentence'.*--text-column"),
        ("t.csv", "Satz,Klasse\na,DV1\n", "no column of sentences among 'Satz', 'Klasse'"),
        ("t.csv", "全文,标签\na,DV1\n", "holds whole judgments"),
        ("t.xlsx", as_xlsx(data=[["text", "labels"], [], ["a", "DV2"]]), "sheet 'data', row 3: unknown label"),
        ("t.xlsx", FORMS["flags.xlsx"][:900], "damaged"),
        ("t.parquet", FORMS["rows.parquet"][:200], "damaged"),
        ("t.csv", "text,labels\n" + "a" * 100_001 + ",DV1", "line 2: .* limit of 100,000 characters"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and value.isascii() else "",
)
def test_mistakes_are_named(save, name, content, message):
    with pytest.raises(UserError, match=message) as error:
        load_corpus(path := save(name, content), SCHEMA)
    assert str(error.value).startswith(str(path))


def test_missing_things_are_named(save, tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"no such file.*Did you mean 'cail2019/labor'"):
        load_corpus("cail2019/labour")
    with pytest.raises(UserError, match="name of an input is empty"):
        load_corpus("")
    with pytest.raises(UserError, match="is a folder"):
        load_corpus(tmp_path)
    with pytest.raises(UserError, match="no sentence has a label"):
        load_corpus(save("t.csv", "text,labels\na,\n"))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UserError, match=r'run: pip install "\.\[parquet\]"'):
        load_corpus(save("t.parquet", FORMS["rows.parquet"]))
    save("uv-receipt.toml", "[tool]\n")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(UserError, match=r'run: uv tool install --python 3\.\d+ "\.\[parquet\]"'):
        load_corpus(save("t.parquet", FORMS["rows.parquet"]))


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (files, "MAX_FILE_BYTES", "ticks.csv"),
        (files, "MAX_UNPACKED_BYTES", "flags.xlsx"),
        (targets, "MAX_LABELS", "ticks.csv"),
    ],
)
def test_limits(save, monkeypatch, module, limit, name):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(UserError, match="limit of"):
        load_corpus(save(name, FORMS[name]))


def test_label_files(save):
    full = (
        Label("A", "Arbitration", description="Out of court", examples=("One.", "Two.")),
        Label("J", "Jurisdiction"),
    )
    objects = [
        {"id": "A", "name": "Arbitration", "description": "Out of court", "examples": ["One.", "Two."]},
        {"id": "J", "name": "Jurisdiction"},
    ]
    table = [
        ["编号", "名称", "说明", "例句"],
        ["A", "Arbitration", "Out of court", "One.\nTwo."],
        ["J", "Jurisdiction"],
    ]
    forms = {
        "l.json": json.dumps(objects),
        "l.jsonl": as_lines(objects),
        "l.csv": as_csv(table),
        "l.xlsx": as_xlsx(a=table),
    }
    for name, content in forms.items():
        assert read_labels(save(name, content)) == full
    for name, content in {"m.txt": "B\nA\n", "m.json": '["B", "A"]', "m.xlsx": as_xlsx(a=[["B"], ["A"]])}.items():
        assert read_labels(save(name, content)) == (Label("B"), Label("A"))
    with pytest.raises(UserError, match="label file is empty"):
        read_labels(save("empty.txt", "\n"))
    with pytest.raises(UserError, match="needs one id or name"):
        read_labels(save("nested.json", '{"labels": ["A", "B"]}'))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text(min_size=1).filter(str.strip), st.booleans(), st.booleans()), min_size=1, max_size=5))
def test_a_written_corpus_reads_back(tmp_path_factory, rows):
    labels = (Label("a, b"), Label("a|b"))
    corpus = Corpus([row[0] for row in rows], np.array([row[1:] for row in rows]), ["d"] * len(rows), labels)
    write_corpus(corpus, path := tmp_path_factory.mktemp("written") / "corpus.jsonl")
    assert load_corpus(path, labels).checksum() == corpus.checksum()
    with pytest.raises(UserError, match="already exists"):
        write_corpus(corpus, path)
