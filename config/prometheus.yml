global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard look for this job name.
  - job_name: cdc-sieve
    static_configs:
      - targets: ["cdc-sieve:6066"]
