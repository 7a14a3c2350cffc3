# The ruler of the stack in stack.yaml takes every rule in its namespace.
apiVersion: loki.grafana.com/v1
kind: AlertingRule
metadata:
  name: checkout-errors
spec:
  tenantID: application
  groups:
    - name: checkout
      rules:
        - alert: CheckoutErrors
          expr: sum(count_over_time({service_name="checkout"} |= "error" [5m])) > 10
          for: 5m
