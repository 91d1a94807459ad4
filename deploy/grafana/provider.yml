apiVersion: 1
providers:
  - name: Periscore
    type: file
    options:
      path: /etc/grafana/dashboards
