global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: stream-nb # one job for all of a model's processes
    dns_sd_configs:
      - {names: [learner, scorer], type: A, port: 8000, refresh_interval: 15s}
