from periscore.labels import store as labels


def in_force(shop):
    return [label.label for label in labels.find(shop.connection, shop.id)]


def test_late_fraud_overrides_legitimate_and_ends_the_quiet(shop):
    shop.flag(0)
    shop.judge(1, "legitimate")
    assert len(shop.label(2, "fraud", about=-3).settled) == 1
    assert shop.label(3, "fraud", about=-3).settled == []
    shop.flag(4)
    assert (shop.told, shop.standing) == ([("fraud", 2)], ("fraud", "hold"))


def test_a_label_from_another_time_settles_nothing(shop):
    shop.flag(0)
    shop.label(1, "fraud", about=-90)
    shop.label(1, "legitimate", about=-5)
    assert shop.told == [("open", 1)]


def test_a_clean_bill_for_an_old_day_leaves_an_alert_with_later_hits(shop):
    shop.flag(0)
    shop.flag(0.1, about=-200)
    shop.label(0.2, "legitimate", about=-199)
    shop.label(0.2, "legitimate", about=-0.1)
    assert shop.told == [("open", 2)]


def test_a_clean_bill_closes_the_alert_of_its_day_and_silences_nothing(shop):
    shop.flag(0.9)
    shop.label(1, "legitimate", about=0.3)
    shop.flag(1.5)
    assert shop.told == [("legitimate", 1), ("open", 1)]


def test_taking_a_label_back_restores_the_verdict_that_it_overrode(shop):
    shop.flag(0)
    shop.judge(1, "legitimate")
    wrong = shop.label(2, "fraud").label
    shop.flag(3, 4.5)
    shop.take_back(4, wrong)
    assert (shop.told, in_force(shop)) == ([("legitimate", 1), ("open", 1)], [])
    assert shop.alerts[0].closed_by == "ana"


def test_a_second_label_still_convicts_when_the_first_is_taken_back(shop):
    shop.flag(0)
    first, second = (shop.label(2, "fraud", about).label for about in (0, 1))
    shop.take_back(3, first)
    assert shop.told == [("fraud", 1)]
    shop.take_back(3, second)
    assert (shop.told, shop.standing) == ([("open", 1)], ("review", "allow"))


def test_a_retried_label_is_taken_back_with_its_first_try(shop):
    first = shop.label(0, "fraud").label
    shop.label(0.001, "fraud")
    shop.take_back(1, first)
    assert shop.standing == ("clear", "allow")


def test_an_alert_that_would_reopen_beside_an_open_one_hands_over_its_hits(shop):
    shop.flag(0)
    wrong = shop.label(1, "legitimate").label
    shop.flag(2)
    shop.take_back(3, wrong)
    assert shop.told == [("withdrawn", 0), ("open", 2)]


def test_a_contrary_label_for_the_same_time_is_a_correction(shop):
    shop.flag(0)
    shop.label(1, "fraud", about=0)
    shop.label(2, "legitimate", about=0)
    assert (shop.told, in_force(shop)) == ([("legitimate", 1)], ["legitimate"])
    shop.label(3, "fraud", about=0)
    assert (shop.told, in_force(shop)) == ([("fraud", 1)], ["fraud"])


def test_a_clean_bill_corrects_a_fraud_of_another_time_only_if_undated(shop):
    shop.label(0, "fraud", about=-100)
    shop.label(1, "legitimate", about=-200)
    shop.label(1, "legitimate", about=0)
    assert shop.standing == ("fraud", "hold")
    shop.label(2, "legitimate")
    assert shop.standing == ("clear", "allow")


def test_no_label_overrides_an_analysts_verdict_of_fraud(shop):
    shop.flag(0)
    shop.judge(1, "fraud")
    shop.label(2, "legitimate")
    assert shop.standing == ("fraud", "hold")


def test_a_retried_clean_bill_does_not_clear_a_flag_that_came_in_between(shop):
    shop.flag(0.1)
    shop.label(0.2, "legitimate")
    shop.flag(0.3, 4.5)
    shop.label(0.4, "legitimate")
    assert (shop.told, in_force(shop)) == ([("legitimate", 1), ("open", 1)], ["legitimate"])


def test_a_label_that_changes_payouts_without_an_alert_is_announced(shop):
    label = shop.label(0, "fraud").label
    shop.label(1, "fraud", about=-5)
    shop.take_back(2, label)
    shop.label(3, "legitimate")
    told = [(message["type"], message["data"]["payouts"]) for message in shop.announced]
    assert told == [("merchant.labelled", "hold"), ("merchant.labelled", "allow")]
