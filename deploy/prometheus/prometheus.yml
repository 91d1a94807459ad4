global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: periscore
    authorization:
      credentials_file: /secrets/metrics_key
    static_configs:
      - targets: ["service:8000"]
