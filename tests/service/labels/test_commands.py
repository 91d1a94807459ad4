import pytest

from tests.support.service import cli


@pytest.fixture
def run(tmp_path):
    def command(*arguments, text=None, **options):
        if text is not None:
            (tmp_path / "labels.csv").write_text(text, "utf-8")
            arguments = ("import", tmp_path / "labels.csv", *arguments)
        return cli("labels", *arguments, data_dir=tmp_path / "data", **options)

    return command


def listed(run):
    return [line.split()[1:4] for line in run("list").splitlines()[1:] if "in force" in line]


def test_a_file_is_imported_once_and_does_not_bring_back_what_was_taken_back(run):
    text = "\ufeffMerchant ID;Label;Date;Note\n007;Fraud;31/01/2026;Police\nb;0;;\nc;;01/02/2026;\n"
    assert run(text=text) == "New labels: 2 (1 fraud, 1 legitimate)\nRows without a label: 1\n"
    assert listed(run)[1] == ["007", "fraud", "2026-01-31"]
    assert run("take-back", 2) == "Labels taken back: 1\n"
    assert "Already stored: 1\nTaken back before, and left so: 1\n" in run(text=text)
    assert [merchant for merchant, *_ in listed(run)] == ["b"]


def test_a_plain_list_needs_its_label_said_and_can_be_taken_back_whole(run):
    text = "merchant_id\na\nb\n"
    assert "--as fraud" in run(text=text, ok=False)
    assert "2 fraud" in run("--as", "fraud", text=text)
    sender = run("list", "a").split()[-3]
    assert (run("take-back", "--from", sender), listed(run)) == ("Labels taken back: 2\n", [])


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("b,maybe,2026-01-01", "is not a label"),
        (",fraud,2026-01-01", "names no merchant"),
        ("b,fraud,2099-01-01", "lies in the future"),
        ("b,fraud,soon", "soon"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(run, row, complaint):
    run(text="merchant_id,label\nfirst,0\n")
    assert complaint in run(text=f"merchant_id,label,as_of\na,fraud,2026-01-01\n{row}\n", ok=False)
    assert len(listed(run)) == 1


@pytest.mark.parametrize("dates", [("2026-01-01", "2026-01-02"), ("", "")])
def test_no_row_of_a_file_takes_back_a_fraud_of_the_same_file(run, dates):
    text = "merchant_id,label,date\na,1,{}\na,0,{}\n".format(*dates)
    for _ in range(2):
        run(text=text)
        assert listed(run)[-1][:2] == ["a", "fraud"]
