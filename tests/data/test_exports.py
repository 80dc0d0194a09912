"""The exports of annotation tools, and tables with stray columns and cells. All model-written and model-labelled."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from legal_lt import UserError, load_corpus
from legal_lt.cli.main import app
from legal_lt.data.columns import Columns
from legal_lt.data.errors import unread_parts
from legal_lt.data.inputs import read_documents

INPUTS = Path(__file__).parents[1] / "inputs" / "labelled"
NAMES = INPUTS / "hf_classlabel_names.txt"
SIX = {
    "双方婚后生育一子。": ["子女"],
    "婚生女由原告抚养，被告每月给付八百元。": ["子女", "抚养费"],
    "被告按月支付抚养费。": ["抚养费"],
    "双方另有共同债务三万元。": ["债务"],
    "本案现已审理终结。": [],
    "孩子随母亲生活，欠款各还一半。": ["子女", "债务"],
}
SORTED = [(text, sorted(labels)) for text, labels in SIX.items()]


def read(source, labels=None, column=None, **options):
    """Each sentence with its labels. Nothing may be reported as not read."""
    with unread_parts() as parts:
        corpus = load_corpus(source, labels, Columns(labels=column), **options)
    assert not parts
    names = (sorted(corpus.labels[k].title for k in row.nonzero()[0]) for row in corpus.targets)
    return list(zip(corpus.texts, names, strict=True))


def counts(source):
    corpus = load_corpus(source)
    return dict(zip((label.id for label in corpus.labels), corpus.counts.tolist(), strict=True))


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("labels", [None, NAMES])
@pytest.mark.parametrize(
    "name", ["labelstudio_choices.csv", "labelstudio_full.json", "libmultilabel.txt", "hf_classlabel.parquet"]
)
def test_the_six(name, labels):
    assert read(INPUTS / name, labels) == SORTED
    assert counts(INPUTS / name) == {"子女": 3, "抚养费": 2, "债务": 2}


def test_a_field_of_ones_own_is_asked_for():
    with pytest.raises(UserError, match=r"--label-column.*sentiment"):
        load_corpus(INPUTS / "labelstudio_own_field_name.csv")
    assert read(INPUTS / "labelstudio_own_field_name.csv", column="sentiment") == SORTED


def test_vectors_ask_for_their_names():
    with pytest.raises(UserError, match=r"line 2: .*3 zeros and ones.*--labels"):
        load_corpus(INPUTS / "numpy_vectors.csv")
    assert read(INPUTS / "numpy_vectors.csv", NAMES) == SORTED


def test_fasttext():
    assert read(INPUTS / "fasttext.txt") == [row for row in SORTED if row[1]]


def test_prodigy_rejects_are_negatives(caplog):
    expected = [(text, ["子女"] * ("子女" in labels)) for text, labels in SORTED if labels]
    assert read(INPUTS / "prodigy_binary_reject.jsonl") == expected
    assert "sentences read: 5" in caplog.text and "left out: 1 (ignored" in caplog.text


def test_a_mistyped_answer_does_not_turn_rejects_into_labels(save):
    text = (INPUTS / "prodigy_binary_reject.jsonl").read_text("utf-8")
    assert counts(save("t.jsonl", text.replace('"accept"', '"Accept."', 1))) == {"子女": 3}
    with pytest.raises(UserError, match="line 1: the answer is 'acept'"):
        load_corpus(save("t.jsonl", text.replace('"accept"', '"acept"', 1)))


@pytest.mark.parametrize("name", ["fasttext.txt", "libmultilabel.txt"])
def test_tagging_sees_the_sentences_without_their_labels(name):
    texts = [each.text for document in read_documents([INPUTS / name]) for each in document.sentences]
    assert texts == load_corpus(INPUTS / name).texts


def test_paddle_hierarchy():
    leaves = dict.fromkeys(["子女##生育", "子女##抚养费", "财产##债务", "财产##房产"], 1)
    assert counts(path := INPUTS / "paddle_hierarchical.txt") == {"子女": 2, "财产": 2} | leaves
    assert read(path, load_corpus(path).labels) == read(path)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_tab_separated_lines_that_were_split_at_commas_are_refused(separator, tmp_path):
    lines = (INPUTS / "paddle_hierarchical.txt").read_text("utf-8").splitlines()
    saved = [f'"{first}"{separator}{rest}' for first, rest in (line.split(",") for line in lines)]
    (path := tmp_path / "train.txt").write_text("\n".join(saved), "utf-8")
    with pytest.raises(UserError, match="opened with commas as the separator"):
        load_corpus(path)


def test_a_quoted_sentence_may_hold_a_tab(tmp_path):
    (path := tmp_path / "train.txt").write_text('"第一条规定\t准予离婚。"\tA\n"1.\tRent is due"\t"A,B"\n', "utf-8")
    assert counts(path) == {"A": 2, "B": 1}


def test_a_second_label_column_is_read(caplog):
    assert counts(INPUTS / "second_label_column_dropped.xlsx") == {"婚后有子女": 1, "支付抚养费": 2}
    assert "(column 4) has no header, and is read as more labels" in caplog.text


def test_no_phantom_labels(caplog):
    caplog.set_level("INFO", "legal_lt")
    assert counts(INPUTS / "phantom_labels.csv") == {"DV1": 2, "DV4": 1, "DV10": 2}
    assert counts(INPUTS / "metadata_columns_become_labels.csv") == {"婚后有子女": 1, "支付抚养费": 1}
    assert "not read as labels: 是否公开, annotator" in caplog.text and "DV1 (2), DV10 (2), DV4 (1)" in caplog.text


def studio(text, *answers, **more):
    results = ([{"from_name": key, "value": {"choices": own}} for key, own in answer.items()] for answer in answers)
    return {"data": {"text": text}, "annotations": [{"result": result} | more for result in results]}


def json_min(n, text, labels):
    answer = {"label": labels[0] if len(labels) == 1 else {"choices": labels}} if labels else {}
    return {"text": text, "id": n, **answer, "annotator": 1, "annotation_id": n, "lead_time": 1.0}


def lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


OPTIONS = [{"id": n, "text": name} for n, name in enumerate(["子女", "抚养费", "债务"])]
NUMBERS = {text: [each["id"] for each in OPTIONS if each["text"] in labels] for text, labels in SIX.items()}
FORMS = {
    "min.json": [json_min(n, *row) for n, row in enumerate(SIX.items(), 1)],
    "min_two_coders.json": [json_min(n, *row) for n, row in enumerate(SIX.items(), 1) for _ in range(2)],
    "min_by_pandas.csv": pd.DataFrame(json_min(n, *row) for n, row in enumerate(SIX.items(), 1)).to_csv(),
    "majority.json": [studio(text, {"a": own}, {"a": ["债务"]}, {"a": own}) for text, own in SIX.items()],
    "unfinished.json": [
        *(studio(text, {"topic": own}) for text, own in SIX.items()),
        studio("未标注。") | {"predictions": [{"result": [{"value": {"choices": ["子女"]}}]}]},
        studio("已跳过。", {}, was_cancelled=True),
    ],
    "two_fields.json": [studio(text, {"a": own[:1], "b": own[1:]}) for text, own in SIX.items()],
    "prodigy_choices.jsonl": lines(
        [{"text": text, "options": OPTIONS, "accept": own, "answer": "accept"} for text, own in NUMBERS.items()]
        + [{"text": "乱码。", "options": OPTIONS, "accept": [1], "answer": "reject"}]
    ),
    "prodigy_binary.jsonl": lines(
        {"text": text, "label": each["text"], "answer": "accept" if each["text"] in own else "reject"}
        for each in OPTIONS
        for text, own in SIX.items()
    ),
    "fasttext.train": "".join(f"{text} {' '.join('__label__' + key for key in own)}\n" for text, own in SIX.items()),
    "two_columns.txt": "".join(f"{' '.join(own)}\t{text}\n" for text, own in SIX.items()),
    "from_excel.txt": "".join(f'{n}\t"{" ".join(own)}"\t"{text}"\t\r\n' for n, (text, own) in enumerate(SIX.items())),
    "same_header.csv": "text,标签,标签\n" + "".join(f"{text},{','.join(own)}\n" for text, own in SIX.items()),
    "secondary.csv": "text,标签,次要标签\n" + "".join(f"{text},{','.join(own)}\n" for text, own in SIX.items()),
    "category.csv": "text,类别,子女,抚养费,债务\n"
    + "".join(f"{text},离婚,{','.join(str(int(k in own)) for k in range(3))}\n" for text, own in NUMBERS.items()),
}


@pytest.mark.parametrize("name", FORMS)
def test_other_forms_of_the_six(save, name):
    assert read(path := save(name, FORMS[name])) == read(path, NAMES) == SORTED
    assert read(path, known=load_corpus(INPUTS / "fasttext.txt").labels[:2]) == SORTED


def test_positions_take_their_names_from_the_label_file():
    assert read([{"text": text, "labels": own} for text, own in NUMBERS.items()], NAMES) == SORTED


def test_one_field_of_label_studio_can_be_chosen(save):
    path = save("t.json", [studio(text, {"topic": own, "sure": ["yes"]}) for text, own in SIX.items()])
    assert read(path, column="topic") == SORTED
    with pytest.raises(UserError, match="Did you mean 'topic'"):
        read(path, column="topics")


def test_spans_are_refused(save):
    result = [{"from_name": "label", "value": {"start": 0, "end": 2, "labels": ["子女"]}}]
    with pytest.raises(UserError, match="item 1: labels on spans"):
        load_corpus(save("t.json", [{"data": {"text": "生育一子。"}, "annotations": [{"result": result}]}]))


def test_slips_are_pointed_out(save, caplog):
    load_corpus(save("t.csv", "text,labels\na,支付抚养费\nb,支付抚养费\nc,支付扶养费\nd,7\n"))
    assert "'7' is not a name; '支付扶养费' may be a misspelling of '支付抚养费'" in caplog.text
    with pytest.raises(UserError, match="line 3: the labels are #N/A"):
        load_corpus(save("t.csv", "text,labels\na,A\nb,#N/A\n"))


@pytest.mark.parametrize("header", ["coder B", "tags", "标签B"])
def test_a_column_of_labels_that_is_not_read_gives_status_3(save, header, caplog):
    path = save("t.csv", f"text,labels,{header}\n生育一女。,子女,子女\n欠款三万元。,债务,子女\n")
    assert CliRunner().invoke(app, ["inspect", str(path)]).exit_code == 3
    assert f"column {header!r} seems to hold further labels" in caplog.text
    assert CliRunner().invoke(app, ["inspect", str(path), "--label-column", "labels"]).exit_code == 0


@pytest.mark.parametrize(("header", "sentences", "status"), [(["text", "labels"], 12, 0), (["Satz", "Klasse"], 6, 3)])
def test_a_further_sheet_is_read_or_named(tmp_path, caplog, header, sentences, status):
    rows = pd.DataFrame({"text": SIX.keys(), "labels": map("、".join, SIX.values())})
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        rows.to_excel(book, sheet_name="first", index=False)
        rows.to_excel(book, sheet_name="second", index=False, header=header)
    assert len(load_corpus(path)) == sentences and "'second'" in caplog.text
    assert CliRunner().invoke(app, ["inspect", str(path)]).exit_code == status


def test_train_and_evaluate_finish_and_end_with_what_is_not_read(tmp_path, caplog):
    rows = pd.DataFrame({"text": SIX.keys(), "labels": map("、".join, SIX.values()), "second": "债务"})
    rows.to_excel(path := tmp_path / "t.xlsx", index=False)
    model = str(tmp_path / "m")
    for command in (
        ["train", "--out", model, "--recipe", "bce", "--backbone", "light"],
        ["evaluate", "--model", model],
    ):
        caplog.clear()
        assert CliRunner().invoke(app, [*command, str(path)]).exit_code == 3
        assert "not read: 1" in caplog.messages[-1] and "'second'" in caplog.messages[-1]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(2, 6).flatmap(lambda n: st.lists(st.lists(st.booleans(), min_size=n, max_size=n), min_size=1)),
    st.sampled_from([list, str, lambda bits: str(bits).replace(",", "."), lambda bits: ";".join(map(str, bits))]),
)
def test_vectors_read_back_however_they_are_printed(vectors, printed):
    rows = [{"text": "A sentence.", "labels": printed([int(bit) for bit in bits])} for bits in vectors]
    assert load_corpus(rows, list("ABCDEF"[: len(vectors[0])])).targets.tolist() == vectors
