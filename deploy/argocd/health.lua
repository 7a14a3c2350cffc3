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
