import type { RenderContext } from 'keelson'
import { parseQuantity, sameJson } from 'keelson/kube'
import type { IStatefulSetSpec } from 'kubernetes-models/apps/v1'
import { type Component, INDEX_GATEWAY } from './components.ts'
import type { Stack } from './stack.ts'

type ClaimTemplate = NonNullable<IStatefulSetSpec['volumeClaimTemplates']>[number]
type Volume = NonNullable<Component['claims']>[number]

const classOf = ({ spec }: ClaimTemplate): string | undefined => spec?.storageClassName
const sizeOf = ({ spec }: ClaimTemplate): string | number => spec?.resources?.requests?.storage ?? 0
const bytesOf = (claim: ClaimTemplate): number => parseQuantity(sizeOf(claim)) ?? 0

/** A volume can neither shrink nor change its class. So live templates stay as they are, but for a larger size. */
export function claimTemplates(
  stack: Stack,
  component: Component,
  live: ClaimTemplate[] | undefined,
  context: Pick<RenderContext, 'warn'>,
): ClaimTemplate[] {
  const wanted = (component.claims ?? []).map((volume) => claimTemplate(stack, component, volume))
  const essence = (claims: ClaimTemplate[]): unknown => claims.map((claim) => [classOf(claim), bytesOf(claim)])
  if (!live || sameJson(essence(live), essence(wanted))) return wanted

  const claims = `the PersistentVolumeClaims of ${stack.child(component)}`
  const otherClass = live.find((claim) => classOf(claim) !== stack.spec.storageClassName)
  if (otherClass)
    context.warn(
      ['spec', 'storageClassName'],
      `${claims} keep the class "${classOf(otherClass) ?? ''}", since that cannot change`,
    )
  return live.map((claim) => {
    const volume = component.claims?.find((name) => name === claim.metadata?.name)
    if (!volume) return claim
    const asked = claimTemplate(stack, component, volume)
    const path = ['spec', 'template', component.field, 'volumeSizes', volume]
    const isStated = stack.template(component).volumeSizes?.[volume] !== undefined
    if (isStated && bytesOf(asked) < bytesOf(claim))
      context.warn(path, `${claims} keep ${sizeOf(claim)}, since a volume cannot shrink`)
    if (bytesOf(asked) <= bytesOf(claim)) return claim
    return { ...claim, spec: { ...claim.spec, resources: { ...claim.spec?.resources, ...asked.spec?.resources } } }
  })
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
