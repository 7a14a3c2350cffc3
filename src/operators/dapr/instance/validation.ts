import type { Findings, Resource } from 'keelson'
import { isRecord, wrongType } from 'keelson/kube'
import type { ChartSpec } from '../api/kinds.ts'
import { type DaprInstance, INSTANCE_NAME } from '../api/kinds.ts'
import { repoMistake } from '../helm/source.ts'
import type { Settings } from '../settings.ts'

export const UNSUPPORTED = 'UnsupportedConfiguration'

export function validateInstance(
  instance: DaprInstance,
  { daprNamespace: namespace }: Settings,
  findings: Findings,
): void {
  checkRelease(instance, { name: INSTANCE_NAME, namespace }, findings)
  if (instance.spec.chart) checkChart(instance.spec.chart, findings)
}

/** A chart can contain anything, so whoever may write this resource is a cluster admin. Hence one name in one namespace. */
export function checkRelease(
  { kind, metadata, spec }: Resource<{ values?: unknown }>,
  only: { name: string; namespace: string },
  { reject }: Findings,
): void {
  if (metadata.name !== only.name) reject(['metadata', 'name'], `only a ${kind} named ${only.name} counts`, UNSUPPORTED)
  if (metadata.namespace !== only.namespace) {
    const message = `a ${kind} counts only in ${only.namespace}, or where --dapr-namespace says`
    reject(['metadata', 'namespace'], message, UNSUPPORTED)
  }
  if (spec.values != null && !isRecord(spec.values)) reject(['spec', 'values'], wrongType('a map', spec.values))
}

function checkChart({ repo, name }: ChartSpec, { reject }: Findings): void {
  const mistake = repoMistake(repo)
  if (mistake) reject(['spec', 'chart', 'repo'], mistake)
  if (!/^\w[-.\w]*$/.test(name))
    reject(['spec', 'chart', 'name'], 'must be letters, digits, dashes, underscores and dots. A path belongs in repo')
}
