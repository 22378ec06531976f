apiVersion: 1
providers:
  - name: cdc-sieve
    type: file
    options:
      path: /var/lib/grafana/dashboards
