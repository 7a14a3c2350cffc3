import { type Finding, InvalidInput, inheritedLabels } from 'keelson'
import { otherOwnerOf } from 'keelson/advanced'
import type { KubeObject, ObjectMeta, Path, StringMap } from 'keelson/kube'
import type { Grafana, GrafanaSpec } from '../api/grafana.ts'
import { KEEP_DATA_ANNOTATION } from '../api/keep-data.ts'
import type { MetadataOverride } from '../api/overrides.ts'

export type ChildNames = ReturnType<typeof childNames>

/** All that the builders know of an instance. A Grafana of the legacy group is translated into one too. */
export interface Blueprint {
  owner: KubeObject
  spec: GrafanaSpec
  names: ChildNames
  /** The labels of its pods, and every selector. */
  selector: StringMap
  /** On every child. They win over an override's. */
  labels: StringMap
  /** The field of the owner that asks for a claim. */
  claimField: Path
}

export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'grafana-operator' }

export function childNames(name: string) {
  return {
    adminSecret: `${name}-admin-credentials`,
    ini: `${name}-ini`,
    claim: `${name}-pvc`,
    account: `${name}-sa`,
    service: `${name}-service`,
    alerting: `${name}-alerting`,
    ingress: `${name}-ingress`,
    route: `${name}-route`,
    httpRoute: `${name}-httproute`,
    plugins: `${name}-plugins`,
    deployment: `${name}-deployment`,
  }
}

export function blueprintOf(grafana: Grafana): Blueprint {
  const { name } = grafana.metadata
  return {
    owner: grafana,
    spec: grafana.spec,
    names: childNames(name),
    selector: { app: name },
    labels: { ...inheritedLabels(grafana.metadata), ...MANAGED_BY },
    claimField: ['spec', 'persistentVolumeClaim'],
  }
}

export function childMetadata(blueprint: Blueprint, child: keyof ChildNames, override?: MetadataOverride): ObjectMeta {
  return {
    name: blueprint.names[child],
    labels: { ...override?.labels, ...blueprint.labels },
    annotations: override?.annotations,
  }
}

export function keepsData({ owner }: Blueprint): boolean {
  return owner.metadata.annotations?.[KEEP_DATA_ANNOTATION] === 'true'
}

/** Whether a live object of a child's name was put there by somebody else. */
export function isForeign(live: KubeObject, { owner }: Blueprint): boolean {
  return otherOwnerOf(live, owner, MANAGED_BY) !== undefined
}

export function assertValidOverride(kind: string, problems: Finding[]): void {
  if (problems.length > 0) throw new InvalidInput(overrideReason(kind), problems)
}

export function overrideReason(kind: string): string {
  return `Invalid${kind}Override`
}
