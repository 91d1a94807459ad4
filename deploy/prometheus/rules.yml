groups:
  - name: periscore
    rules:
      - alert: PeriscorePrecisionFalling
        expr: |
          max(periscore_recent_precision) < 0.5 * max(periscore_precision)
          and on () sum(max by (outcome) (periscore_alerts{outcome=~".*_positive"})) >= 50
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "The last 7 days' precision is under half of the long-run figure."

      - alert: PeriscoreFlagRateOffPromise
        expr: |
          abs(log2(max(periscore_flag_rate) / max(periscore_promised_flag_rate))) > 1.585  # log2(3)
          and max(periscore_merchant_days) * max(periscore_promised_flag_rate) > 20
          unless max(periscore_promise_is_per_merchant) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The flag rate is over three times, or under a third of, the promised rate."

      - alert: PeriscoreDrift
        expr: |
          max(periscore_score_psi) > 0.25 or count(max by (feature) (periscore_feature_psi) > 0.25) >= 3
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The scores, or three features or more, have drifted far from the model's reference."

      - alert: PeriscoreUnassessedRising
        expr: |
          sum(rate(periscore_scores_total{result="unassessed"}[15m]))
          / sum(rate(periscore_scores_total[15m])) > 0.05
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "Over 5% of decisions have no known feature. Look for an outage upstream."

      - alert: PeriscoreSpoolGrowing
        expr: |
          sum(periscore_spool_records) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Flagged decisions are waiting on local disk, where analysts cannot see them."

      - alert: PeriscoreCacheDown
        expr: |
          min(periscore_cache_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The feature cache is unavailable, so requests are scored without cached values."

      - alert: PeriscoreDatabaseDown
        expr: |
          min(periscore_database_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The database is unavailable. Scoring goes on; the dashboard does not."

      - alert: PeriscoreSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (rate(periscore_request_duration_seconds_bucket{route="/score"}[5m]))) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The 99th percentile of /score is over 100 ms."

      - alert: PeriscoreAlertRateOverPromise
        expr: |
          max(periscore_judged_alert_rate) > 2 * max(periscore_promised_alert_rate)
          and max(periscore_judged_alert_rate) * max(periscore_honest_merchants) > 20
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Over twice the promised share of honest merchants were alerted in 30 days."

      - alert: PeriscoreFieldNotSent
        expr: |
          max by (feature) (periscore_feature_unsent_share)
          - max by (feature) (min_over_time(periscore_feature_unsent_share[3d])) > 0.4
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Callers have stopped sending a field. Cached values hide that until they expire."

      # Where transactions come as a daily file, make this 26 hours.
      - alert: PeriscoreFeedSilent
        expr: |
          min(periscore_last_transaction_seconds) > 1800
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No transaction has arrived for half an hour, so nobody is being watched."

      - alert: PeriscoreScoringBehind
        expr: |
          max(periscore_oldest_unscored_seconds) > 120
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Transactions have waited over two minutes to be scored."

      - alert: PeriscoreTransactionsRejected
        expr: |
          sum(rate(periscore_transactions_total{result="rejected"}[15m]))
          / sum(rate(periscore_transactions_total[15m])) > 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of transactions are rejected. The answers to the sender say why."

      - alert: PeriscoreHoldIsOld
        expr: |
          max(periscore_oldest_hold_seconds) > 3 * 86400
        labels: { severity: warning }
        annotations:
          summary: "A merchant that is no confirmed fraud has had its payouts held for three days."
