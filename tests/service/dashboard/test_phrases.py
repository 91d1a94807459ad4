from periscore.web.dashboard.phrases import odds, rank


def test_the_score_in_plain_words(model):
    assert rank(2.75, 0.003, model.manifest) == "Higher than 99.7% of ordinary merchants"
    assert rank(0.1, 0.46, model.manifest) == "Higher than 54% of ordinary merchants"
    assert rank(9, 1e-19, model.manifest).startswith("Higher than all 4,000 ordinary examples")
    assert [odds(p, model.manifest) for p in (0.5, 0.003, 0)] == [
        "common",
        "1 in 330",
        "rarer than 1 in 4,000",
    ]
