import { type RenderContext, withPolicy } from 'keelson'
import { ownsField } from 'keelson/advanced'
import { type KubeObject, make, type ObjectOf, PersistentVolumeClaim, parseQuantity, sameJson } from 'keelson/kube'
import type { IPersistentVolumeClaimSpec } from 'kubernetes-models/v1'
import { assertValidOverride, type Blueprint, childMetadata, isForeign, keepsData } from './blueprint.ts'

type Claim = ObjectOf<typeof PersistentVolumeClaim>
type ClaimSpec = IPersistentVolumeClaimSpec

/** These may be set once, on a claim that lacks them. */
const SET_ONCE = ['storageClassName', 'volumeName'] as const
const FIXED = [...SET_ONCE, 'accessModes', 'volumeMode', 'selector', 'dataSource', 'dataSourceRef'] as const

/** What a live claim cannot follow is a warning: Grafana runs on with the claim that it has. */
export async function dataClaim(blueprint: Blueprint, context: RenderContext): Promise<KubeObject | undefined> {
  const { names, claimField: path } = blueprint
  const override = blueprint.spec.persistentVolumeClaim
  if (!override) return undefined
  const warn = (message: string): void =>
    context.warn(path, `the PersistentVolumeClaim ${names.claim} ${message}`, 'ClaimNotChanged')
  const live = await context.current(PersistentVolumeClaim, names.claim)
  if (live && isForeign(live, blueprint)) {
    warn('was made by somebody else, and is left as it is')
    return undefined
  }
  const wanted = override.spec ?? {}
  const spec = live ? { ...wanted, ...fixedFields(wanted, live, warn), ...neverSmaller(wanted, live, warn) } : wanted
  if (!live) {
    const lacking = [!spec.accessModes?.length && 'accessModes', !spec.resources?.requests?.storage && 'a size']
    const problems = lacking
      .filter(Boolean)
      .map((what) => ({ path, message: `a new PersistentVolumeClaim needs ${what}` }))
    assertValidOverride(PersistentVolumeClaim.kind, problems)
  }
  const claim = make(PersistentVolumeClaim, childMetadata(blueprint, 'claim', override.metadata), { spec })
  return withPolicy(claim, { orphan: keepsData(blueprint) })
}

function fixedFields(wanted: ClaimSpec, live: Claim, warn: (message: string) => void): ClaimSpec {
  const fields = FIXED.flatMap((field) => {
    const [asked, present] = [wanted[field], live.spec?.[field]]
    // An apply without a field that we set earlier would ask for its removal.
    if (asked === undefined) return ownsField(live, ['spec', field]) ? [[field, present]] : []
    if (sameJson(asked, present) || (present === undefined && SET_ONCE.some((name) => name === field))) return []
    warn(
      `keeps ${present === undefined ? `having no ${field}` : `${field} ${JSON.stringify(present)}`}, which Kubernetes ` +
        'does not let change. To start anew without its data, delete it and then the pod',
    )
    return [[field, present]]
  })
  return Object.fromEntries(fields)
}

function neverSmaller({ resources }: ClaimSpec, live: Claim, warn: (message: string) => void): ClaimSpec {
  const [asked, present] = [resources?.requests?.storage, live.spec?.resources?.requests?.storage]
  if (present === undefined || (parseQuantity(asked ?? 0) ?? 0) >= (parseQuantity(present) ?? 0)) return {}
  if (asked !== undefined) warn(`keeps its ${present}, since a volume cannot shrink to ${asked}`)
  return { resources: { ...resources, requests: { ...resources?.requests, storage: present } } }
}
