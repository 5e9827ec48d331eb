apiVersion: 1

providers:
  - name: holdover
    folder: holdover
    type: file
    options:
      path: /etc/holdover/dashboards
