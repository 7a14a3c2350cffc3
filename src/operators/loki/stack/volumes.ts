import type { RenderContext } from 'keelson'
import { PersistentVolumeClaim, parseQuantity } from 'keelson/kube'
import type { IStatefulSetSpec } from 'kubernetes-models/apps/v1'
import { type Component, INDEX_GATEWAY } from './components.ts'
import type { Stack } from './stack.ts'

type ClaimTemplate = NonNullable<IStatefulSetSpec['volumeClaimTemplates']>[number]
type Volume = NonNullable<Component['claims']>[number]

const classOf = ({ spec }: ClaimTemplate): string | undefined => spec?.storageClassName
const sizeOf = ({ spec }: ClaimTemplate): string | number => spec?.resources?.requests?.storage ?? 0
const bytesOf = (claim: ClaimTemplate): number => parseQuantity(sizeOf(claim)) ?? 0

/** The runtime grows the live claims to these sizes. A volume can neither shrink nor change its class. */
export function claimTemplates(
  stack: Stack,
  component: Component,
  live: ClaimTemplate[] | undefined,
  context: Pick<RenderContext, 'warn' | 'list'>,
): Promise<ClaimTemplate[]> {
  const claims = `the PersistentVolumeClaims of ${stack.child(component)}`
  const templates = (component.claims ?? []).map(async (volume) => {
    const wanted = claimTemplate(stack, component, volume)
    const current = live?.find(({ metadata }) => metadata?.name === volume)
    if (!current || (classOf(current) === classOf(wanted) && bytesOf(current) <= bytesOf(wanted))) return wanted
    if (await hasNoVolumeYet(stack, component, volume, context)) return wanted

    if (classOf(current) !== classOf(wanted))
      context.warn(
        ['spec', 'storageClassName'],
        `${claims} keep the class "${classOf(current) ?? ''}" for ${volume}, since that cannot change`,
      )
    const isSmaller = bytesOf(wanted) < bytesOf(current)
    if (isSmaller && stack.template(component).volumeSizes?.[volume] !== undefined)
      context.warn(
        ['spec', 'template', component.field, 'volumeSizes', volume],
        `${claims} keep ${sizeOf(current)}, since a volume cannot shrink`,
      )
    const resources = { requests: { storage: sizeOf(isSmaller ? current : wanted) } }
    return { ...wanted, spec: { ...wanted.spec, storageClassName: classOf(current), resources } }
  })
  return Promise.all(templates)
}

/** Then a mistyped class or size can still be mended, and the runtime makes the claims anew. */
async function hasNoVolumeYet(
  stack: Stack,
  component: Component,
  volume: Volume,
  context: Pick<RenderContext, 'list'>,
): Promise<boolean> {
  const all = await context.list(PersistentVolumeClaim, { selector: { matchLabels: stack.labels(component) } })
  const claims = all.filter(({ metadata }) => metadata.name.startsWith(`${volume}-`))
  return claims.length > 0 && claims.every(({ status }) => status?.phase === 'Pending')
}

function claimTemplate(stack: Stack, component: Component, volume: Volume): ClaimTemplate {
  const ofSize = { wal: stack.size.walClaim, storage: component === INDEX_GATEWAY ? stack.size.indexClaim : '10Gi' }
  return {
    metadata: { name: volume, labels: stack.labels(component) },
    spec: {
      accessModes: ['ReadWriteOnce'],
      volumeMode: 'Filesystem',
      storageClassName: stack.spec.storageClassName,
      resources: { requests: { storage: stack.template(component).volumeSizes?.[volume] ?? ofSize[volume] } },
    },
  }
}
