import json

import pytest
from crowds import read_rows, write_form, write_images, write_rows

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel
from ghost.dataset.listing import listing_of
from ghost.errors import GhostError
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

FORMS = "long.csv long.jsonl long.parquet named.csv packed.parquet wide.csv wide.parquet votes.csv"
FORMS = [*FORMS.split(), "votes.jsonl", "studio.csv", "studio_min.json", "studio.json"]
ANSWERS = [
    {"ann": "cat", "bob": "cat", "cy": "fox"},
    {"ann": "dog", "bob": "dog"},
    {"ann": "cat", "bob": "dog", "cy": "dog"},
    {"ann": "cat"},
    {"ann": "cat", "cy": "dog"},
]
OPTIONS = {"annotator_column": "annotator", "answer_columns": "answers", "vote_columns": "votes"}


def source_of(folder, form):
    path, settings = write_form(folder, form, ANSWERS)
    return find_source(str(path), ReadOptions(**{OPTIONS[k]: v for k, v in settings.items()}))


def read(folder, text, **options):
    write_images(folder, 3)
    (folder / "t.csv").write_text(text)
    return find_source(str(folder / "t.csv"), ReadOptions(**options)).read()


def answers_in(data):
    return [[(*a.values(),) for a in cell] for cell in data.images["answers"].to_pylist()]


@pytest.mark.parametrize("form", FORMS)
def test_each_image_is_read_once_with_all_its_answers(tmp_path, form):
    data = source_of(tmp_path, form).read()
    listing = listing_of(data)
    assert listing.ids == [f"00{i}.png" for i in range(5)] and not listing.problems
    assert listing.labels[:4] == ["cat", "dog", "dog", "cat"]
    assert data.images["is_drawn"].to_pylist() == [False] * 4 + [True]
    assert data.class_order == ["cat", "dog", "fox"]
    assert sum(map(len, listing.blocks())) == 5
    if form.startswith("votes"):
        assert answers_in(data)[0] == [("", "cat", 2), ("", "fox", 1)]
    else:
        assert answers_in(data) == [[(*pair, 1) for pair in x.items()] for x in ANSWERS]


@pytest.mark.parametrize("form", FORMS)
def test_a_copy_keeps_every_answer_and_holds_the_labels_apart(tmp_path, form):
    source = source_of(tmp_path / "set", form)
    edits = [Relabel("000.png", "fox"), DropImage("001.png"), MoveToSplit("002.png", "test")]
    write_source(source, source.read(), edits, tmp_path / "new")
    kept = [row for row in read_rows(source.path) if "001.png" not in str(row)]
    rows, labels = read_rows(tmp_path / "new" / form), {}
    for row in rows:
        cells = row.get("data", row)
        name = next(i for i in range(5) if f"00{i}.png" in str(row))
        labels.setdefault(name, set()).add(cells.pop("final_label", None) or None)
        cells.pop("split", None)
    assert rows == kept
    assert labels == {0: {"fox"}, 2: {"dog"}, 3: {"cat"}, 4: {None}}

    again = find_source(str(tmp_path / "new" / form), source.options)
    write_source(again, again.read(), [Relabel("003.png", "dog")], tmp_path / "newer")
    data = find_source(str(tmp_path / "newer" / form), source.options).read()
    assert data.image_labels()[:3] == ["fox", "dog", "dog"]
    assert answers_in(data) == answers_in(again.read())


def test_an_image_moves_to_another_splits_folder_once_with_all_its_rows(tmp_path):
    (tmp_path / "set").mkdir()
    path, _ = write_form(tmp_path / "set/train", "long.csv", ANSWERS)
    path.rename(path.with_name("metadata.csv"))
    source = find_source(str(tmp_path / "set"))
    write_source(source, source.read(), [MoveToSplit("train/001.png", "test")], tmp_path / "new")
    assert [file.name for file in tmp_path.glob("new/test/*.png")] == ["001.png"]
    assert [row["worker"] for row in read_rows(tmp_path / "new/test/metadata.csv")] == [
        "ann",
        "bob",
    ]


def test_a_label_beside_the_answers_is_the_one_audited_and_corrected(tmp_path):
    text = "path,label,label_id,r1,r2\n000.png,a,0,b,b\n001.png,b,1,b,NA\n002.png,a,0,,\n"
    data = read(tmp_path / "set", text, answers="r*")
    assert data.image_labels() == ["a", "b", "a"]
    assert answers_in(data)[1:] == [[("r1", "b", 1), ("label", "b", 1)], [("label", "a", 1)]]
    source = find_source(str(tmp_path / "set/t.csv"), ReadOptions(answers="r*"))
    write_source(source, data, [Relabel("000.png", "b")], tmp_path / "new")
    assert (tmp_path / "new/t.csv").read_text() == text.replace("a,0,b", "b,1,b")


def test_one_answer_an_image_is_a_plain_table(tmp_path):
    data = read(tmp_path, "path,annotator,label\n000.png,ann,a\n001.png,bob,b\n")
    assert "answers" not in data.images.column_names and data.own_names == ["annotator"]


def test_the_task_says_whether_rows_are_tags_or_a_joined_answer_is_a_class(tmp_path):
    text = "path,annotator,label\n000.png,ann,a\n000.png,bob,b\n001.png,bob,a|b\n"
    assert read(tmp_path, text, task="classes").class_order == ["a", "a|b", "b"]
    assert "answers" not in read(tmp_path, text, task="tags").images.column_names
    with pytest.raises(GhostError, match="but not tags"):
        read(tmp_path, text, task="tags", annotator="annotator")


def test_the_last_of_a_persons_answers_counts_and_a_test_image_stays_one(tmp_path):
    rows = [f"00{i}.png,{who},a,train" for i in range(3) for who in "xy"] + ["000.png,x,b,test"]
    data = read(tmp_path, "\n".join(["path,rater,label,split", *rows]))
    assert data.images["split"].to_pylist() == ["train", "train", "test"]
    assert answers_in(data)[2] == [("x", "b", 1), ("y", "a", 1)]
    assert "answered twice" in data.warnings[0]


def test_numbers_that_pandas_saved_with_gaps_are_the_same_classes(tmp_path):
    data = read(tmp_path, "path,x,y\n000.png,1,1.0\n001.png,2,\n002.png,,\n", answers="x,y")
    assert data.class_order == ["1", "2"] and listing_of(data).unlabelled_rows == [2]


def test_a_pattern_finds_its_columns_whatever_their_case_and_separators(tmp_path):
    data = read(tmp_path, "path,Votes cat,votes-dog\n000.png,1,2.0\n", votes="votes_*")
    assert answers_in(data) == [[("", "cat", 1), ("", "dog", 2)]]


def test_lists_of_votes_follow_the_sorted_labels_or_are_refused(tmp_path):
    names = write_images(tmp_path, 2)
    for lists, fits in (([[1, 9], [5, 0]], True), ([[9, 1], [0, 5]], False)):
        rows = [{"path": n, "label": k, "v": v} for n, k, v in zip(names, "ba", lists, strict=True)]
        source = find_source(str(write_rows(tmp_path / "t.parquet", rows)), ReadOptions(votes="v"))
        if fits:
            assert answers_in(source.read()) == [[("", "a", 1), ("", "b", 9)], [("", "a", 5)]]
        else:
            with pytest.raises(GhostError, match="do not follow the classes"):
                source.read()


def test_a_skipped_task_is_no_answer_and_a_folder_finds_its_export(tmp_path):
    path, _ = write_form(tmp_path, "studio.json", ANSWERS)
    tasks = json.loads(path.read_text())
    tasks[3]["annotations"][0]["was_cancelled"] = True
    path.write_text(json.dumps(tasks))
    assert listing_of(find_source(str(tmp_path)).read()).problems == {3: "nobody has answered"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("path,a,b\n000.png,0.5,0.5\n", {"votes": "a,b"}, "whole number"),
        ("path,a,b\n000.png,1,2\n", {"votes": "a"}, "a column for each class"),
        ("path,a,b\n000.png,p,q\n", {"answers": "a,c"}, "no column 'c' for --answer-columns"),
        ("path,a,b\n000.png,p,q\n", {"answers": "a", "votes": "b"}, "only one of"),
        ("path,label,n_a,n_b\n000.png,a,2,1\n", {"votes": "n_a,n_b"}, "name them alike"),
        ("path,a,b\n000.png,,\n", {"answers": "a,b"}, "no answer"),
        ("path,a,b\n000.png,p,q\n", {"annotator": "c"}, "no column 'c' for --annotator-column"),
        ("path,a,b\n000.png,p,q\n000.png,p,r\n", {"annotator": "a"}, "several labels"),
        ("path,a,b\n000.png,p|q,p\n001.png,q,q\n", {"answers": "a,b"}, "several labels"),
    ],
)
def test_unfit_answers_are_refused(tmp_path, text, options, message):
    with pytest.raises(GhostError, match=message):
        read(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("images", "classes"), [(3, ["cat", "dog"]), (1, ["cat", "dog", "kitten"])]
)
def test_answers_follow_a_merged_class_but_not_a_single_decision(tmp_path, images, classes):
    answers = [{"ann": "kitten", "bob": "kitten"}] * images + [{"ann": "kitten", "bob": "cat"}]
    path = write_form(tmp_path / "set", "long.csv", [*answers, {"ann": "dog"}, {"ann": "cat"}])[0]
    source = find_source(str(path), ReadOptions())
    merged = [Relabel(f"00{number}.png", "cat") for number in range(images + 1)]
    write_source(source, source.read(), merged, tmp_path / "new")
    copy = find_source(str(tmp_path / "new" / path.name), ReadOptions()).read()
    assert copy.class_order == classes
    assert answers_in(copy)[images][0] == ("ann", "cat" if images > 1 else "kitten", 1)
