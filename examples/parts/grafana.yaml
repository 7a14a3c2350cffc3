apiVersion: grafana.integreatly.org/v1beta1
kind: Grafana
metadata:
  name: dashboards
  labels: { team: shop }
spec:
  config:
    analytics: { reporting_enabled: "false" }
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaFolder
metadata:
  name: shop
spec:
  instanceSelector: { matchLabels: { team: shop } }
  title: Shop
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDatasource
metadata:
  name: logs
spec:
  instanceSelector: { matchLabels: { team: shop } }
  uid: logs
  datasource:
    name: Logs
    type: loki
    url: http://logs-query-frontend-http.default.svc:3100
    jsonData: { httpHeaderName1: X-Scope-OrgID }
    secureJsonData: { httpHeaderValue1: shop }
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
metadata:
  name: checkout
spec:
  instanceSelector: { matchLabels: { team: shop } }
  folderRef: shop
  json: |
    {
      "uid": "checkout",
      "title": "Checkout",
      "panels": [
        {
          "type": "logs",
          "title": "Errors",
          "gridPos": {"x": 0, "y": 0, "w": 24, "h": 12},
          "datasource": {"type": "loki", "uid": "logs"},
          "targets": [{"refId": "A", "expr": "{app=\"checkout\"} |= \"error\""}]
        }
      ]
    }
