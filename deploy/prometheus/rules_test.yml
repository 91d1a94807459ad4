# promtool test rules rules_test.yml
# Each rule is shown a healthy system and then a faulty one.
rule_files: [rules.yml]

tests:
  - name: PrecisionFalling, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_recent_precision', values: 0.3x400 }
      - { series: 'periscore_precision', values: 0.4x400 }
      - { series: 'periscore_alerts{outcome="false_positive"}', values: 90x400 }
    alert_rule_test:
      - alertname: PeriscorePrecisionFalling
        eval_time: 390m
        exp_alerts: []
  - name: PrecisionFalling, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_recent_precision', values: 0.1x400 }
      - { series: 'periscore_precision', values: 0.4x400 }
      - { series: 'periscore_alerts{outcome="false_positive"}', values: 90x400 }
    alert_rule_test:
      - alertname: PeriscorePrecisionFalling
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The last 7 days' precision is under half of the long-run figure."

  - name: FlagRateOffPromise, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_flag_rate', values: 0.012x400 }
      - { series: 'periscore_merchant_days', values: 9000x400 }
      - { series: 'periscore_promised_flag_rate', values: 0.01x400 }
    alert_rule_test:
      - alertname: PeriscoreFlagRateOffPromise
        eval_time: 390m
        exp_alerts: []
  - name: FlagRateOffPromise, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_flag_rate', values: 0x400 }
      - { series: 'periscore_merchant_days', values: 9000x400 }
      - { series: 'periscore_promise_is_per_merchant', values: 0x400 }
      - { series: 'periscore_promised_flag_rate', values: 0.01x400 }
    alert_rule_test:
      - alertname: PeriscoreFlagRateOffPromise
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The flag rate is over three times, or under a third of, the promised rate."

  - name: Drift, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_score_psi', values: 0.02x400 }
      - { series: 'periscore_feature_psi{feature="a"}', values: 0.5x400 }
      - { series: 'periscore_feature_psi{feature="b"}', values: 0.5x400 }
      - { series: 'periscore_feature_psi{feature="c"}', values: 0.1x400 }
    alert_rule_test:
      - alertname: PeriscoreDrift
        eval_time: 390m
        exp_alerts: []
  - name: Drift, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_score_psi', values: 0.02x400 }
      - { series: 'periscore_feature_psi{feature="a"}', values: 0.5x400 }
      - { series: 'periscore_feature_psi{feature="b"}', values: 0.5x400 }
      - { series: 'periscore_feature_psi{feature="c"}', values: 0.3x400 }
    alert_rule_test:
      - alertname: PeriscoreDrift
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The scores, or three features or more, have drifted far from the model's reference."

  - name: UnassessedRising, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_scores_total{result="unassessed"}', values: 0+1x400 }
      - { series: 'periscore_scores_total{result="clear"}', values: 0+99x400 }
    alert_rule_test:
      - alertname: PeriscoreUnassessedRising
        eval_time: 390m
        exp_alerts: []
  - name: UnassessedRising, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_scores_total{result="unassessed"}', values: 0+20x400 }
      - { series: 'periscore_scores_total{result="clear"}', values: 0+99x400 }
    alert_rule_test:
      - alertname: PeriscoreUnassessedRising
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Over 5% of decisions have no known feature. Look for an outage upstream."

  - name: SpoolGrowing, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_spool_records{state="waiting"}', values: 0 40 0x398 }
    alert_rule_test:
      - alertname: PeriscoreSpoolGrowing
        eval_time: 390m
        exp_alerts: []
  - name: SpoolGrowing, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_spool_records{state="waiting"}', values: 0+5x400 }
    alert_rule_test:
      - alertname: PeriscoreSpoolGrowing
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Flagged decisions are waiting on local disk, where analysts cannot see them."

  - name: CacheDown, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_cache_up', values: 1 0 1x398 }
    alert_rule_test:
      - alertname: PeriscoreCacheDown
        eval_time: 390m
        exp_alerts: []
  - name: CacheDown, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_cache_up', values: 0x400 }
    alert_rule_test:
      - alertname: PeriscoreCacheDown
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "The feature cache is unavailable, so requests are scored without cached values."

  - name: DatabaseDown, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_database_up', values: 1x400 }
    alert_rule_test:
      - alertname: PeriscoreDatabaseDown
        eval_time: 390m
        exp_alerts: []
  - name: DatabaseDown, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_database_up', values: 0x400 }
    alert_rule_test:
      - alertname: PeriscoreDatabaseDown
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "The database is unavailable. Scoring goes on; the dashboard does not."

  - name: Slow, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_request_duration_seconds_bucket{route="/score",le="0.1"}', values: 0+100x400 }
      - { series: 'periscore_request_duration_seconds_bucket{route="/score",le="1.0"}', values: 0+100x400 }
      - { series: 'periscore_request_duration_seconds_bucket{route="/score",le="+Inf"}', values: 0+100x400 }
    alert_rule_test:
      - alertname: PeriscoreSlow
        eval_time: 390m
        exp_alerts: []
  - name: Slow, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_request_duration_seconds_bucket{route="/score",le="0.1"}', values: 0+90x400 }
      - { series: 'periscore_request_duration_seconds_bucket{route="/score",le="1.0"}', values: 0+100x400 }
      - { series: 'periscore_request_duration_seconds_bucket{route="/score",le="+Inf"}', values: 0+100x400 }
    alert_rule_test:
      - alertname: PeriscoreSlow
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The 99th percentile of /score is over 100 ms."

  - name: AlertRateOverPromise, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_judged_alert_rate', values: 0.03x400 }
      - { series: 'periscore_promised_alert_rate', values: 0.02x400 }
      - { series: 'periscore_honest_merchants', values: 1000x400 }
    alert_rule_test:
      - alertname: PeriscoreAlertRateOverPromise
        eval_time: 390m
        exp_alerts: []
  - name: AlertRateOverPromise, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_judged_alert_rate', values: 0.05x400 }
      - { series: 'periscore_promised_alert_rate', values: 0.02x400 }
      - { series: 'periscore_honest_merchants', values: 1000x400 }
    alert_rule_test:
      - alertname: PeriscoreAlertRateOverPromise
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Over twice the promised share of honest merchants were alerted in 30 days."

  - name: FieldNotSent, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_feature_unsent_share{feature="a"}', values: 1x400 }
    alert_rule_test:
      - alertname: PeriscoreFieldNotSent
        eval_time: 390m
        exp_alerts: []
  - name: FieldNotSent, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_feature_unsent_share{feature="a"}', values: 0x100 0.9x300 }
    alert_rule_test:
      - alertname: PeriscoreFieldNotSent
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning, feature: a }
            exp_annotations:
              summary: "Callers have stopped sending a field. Cached values hide that until they expire."

  - name: FeedSilent, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_last_transaction_seconds', values: 5x400 }
    alert_rule_test:
      - alertname: PeriscoreFeedSilent
        eval_time: 390m
        exp_alerts: []
  - name: FeedSilent, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_last_transaction_seconds', values: 0+60x400 }
    alert_rule_test:
      - alertname: PeriscoreFeedSilent
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No transaction has arrived for half an hour, so nobody is being watched."

  - name: ScoringBehind, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_oldest_unscored_seconds', values: 1x400 }
    alert_rule_test:
      - alertname: PeriscoreScoringBehind
        eval_time: 390m
        exp_alerts: []
  - name: ScoringBehind, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_oldest_unscored_seconds', values: 0+60x400 }
    alert_rule_test:
      - alertname: PeriscoreScoringBehind
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Transactions have waited over two minutes to be scored."

  - name: TransactionsRejected, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_transactions_total{result="accepted"}', values: 0+1000x400 }
      - { series: 'periscore_transactions_total{result="rejected"}', values: 0+1x400 }
    alert_rule_test:
      - alertname: PeriscoreTransactionsRejected
        eval_time: 390m
        exp_alerts: []
  - name: TransactionsRejected, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_transactions_total{result="accepted"}', values: 0+1000x400 }
      - { series: 'periscore_transactions_total{result="rejected"}', values: 0+50x400 }
    alert_rule_test:
      - alertname: PeriscoreTransactionsRejected
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Over 1% of transactions are rejected. The answers to the sender say why."

  - name: HoldIsOld, healthy
    interval: 1m
    input_series:
      - { series: 'periscore_oldest_hold_seconds', values: 0+60x400 }
    alert_rule_test:
      - alertname: PeriscoreHoldIsOld
        eval_time: 390m
        exp_alerts: []
  - name: HoldIsOld, faulty
    interval: 1m
    input_series:
      - { series: 'periscore_oldest_hold_seconds', values: 250000+60x400 }
    alert_rule_test:
      - alertname: PeriscoreHoldIsOld
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "A merchant that is no confirmed fraud has had its payouts held for three days."
