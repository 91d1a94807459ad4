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
          abs(log2(
            sum(rate(periscore_scores_total{result="flagged"}[1d]))
            / sum(rate(periscore_scores_total{result!="unassessed"}[1d]))
            / max(periscore_promised_flag_rate)
          )) > 1.585  # log2(3)
          and sum(increase(periscore_scores_total[1d])) * max(periscore_promised_flag_rate) > 20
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
