# Generated from health.lua by `npm run generate`. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.loki.grafana.com_LokiStack: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.loki.grafana.com_AlertingRule: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.loki.grafana.com_RecordingRule: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.loki.grafana.com_RulerConfig: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.opentelemetry.io_OpenTelemetryCollector: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.opentelemetry.io_TargetAllocator: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.opentelemetry.io_OpAMPBridge: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.opentelemetry.io_Instrumentation: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_Grafana: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaFolder: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaDatasource: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaLibraryPanel: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaDashboard: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaContactPoint: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaMuteTiming: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaNotificationTemplate: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaNotificationPolicy: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaNotificationPolicyRoute: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaAlertRuleGroup: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaServiceAccount: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.grafana.integreatly.org_GrafanaManifest: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.integreatly.org_Grafana: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.integreatly.org_GrafanaFolder: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.integreatly.org_GrafanaDashboard: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.integreatly.org_GrafanaDataSource: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.integreatly.org_GrafanaNotificationChannel: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.operator.dapr.io_DaprInstance: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.operator.dapr.io_DaprControlPlane: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.operator.dapr.io_DaprCruiseControl: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
  resource.customizations.health.keelson.dev_TelemetryStack: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- Under a Go operator's CRD, only the conditions have a generation.
    local latest = conditions.Ready or conditions.Suspended or {}
    if (latest.observedGeneration or status.observedGeneration) ~= obj.metadata.generation then
      return { status = "Progressing", message = "Keelson has not seen the latest spec yet" }
    end

    for _, state in ipairs({ { "Stalled", "Degraded" }, { "Reconciling", "Progressing" }, { "Suspended", "Suspended" } }) do
      local condition = conditions[state[1]]
      if condition and condition.status == "True" then
        return { status = state[2], message = condition.message }
      end
    end

    local ready = conditions.Ready or { status = "True" }
    return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message }
