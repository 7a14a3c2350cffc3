import type { IContainer, IPodSpec } from 'kubernetes-models/v1'
import { plain } from '../../../kube/json.ts'
import { make, Pod } from '../../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject, type ObjectMeta, type StringMap } from '../../../kube/objects.ts'
import type { Mutation, MutationContext } from '../../../runtime/controller/mutation.ts'
import { Instrumentation, type InstrumentationSpec } from '../api/instrumentation.ts'
import { instrumentationController } from '../instrumentation/controller.ts'
import { settingsSchema } from '../settings.ts'
import { INSTRUMENTATION_PREFIX } from './annotations.ts'
import { allContainers, type Draft } from './draft.ts'

interface AdmitOptions {
  /** In the namespace `shop`, unless they name another. */
  objects?: KubeObject[]
  namespaceAnnotations?: StringMap
  settings?: object
  kubernetesVersion?: string
  /** Kinds that cannot be read. */
  failing?: string[]
  /** The names of resources that admission has not seen. */
  unapproved?: string[]
}

interface Admitted {
  pod: Draft
  warnings: string[]
  container(name: string): IContainer | undefined
  /** Each variable's value, or where it comes from. */
  env(container?: string): Record<string, unknown>
}

export function podOf(metadata: Partial<ObjectMeta> = {}, spec: Partial<IPodSpec> = {}): Pod {
  const containers = [{ name: 'app', image: 'example.test/till:3' }]
  return make(Pod, { name: 'till', namespace: 'shop', ...metadata }, { spec: { containers, ...spec } })
}

/** Metadata with these annotations, which are given without their prefix. */
export function asking(annotations: StringMap): { annotations: StringMap } {
  const prefixed = Object.entries(annotations).map(([key, value]) => [INSTRUMENTATION_PREFIX + key, value])
  return { annotations: Object.fromEntries(prefixed) }
}

export function instrumentation(spec: InstrumentationSpec = {}, metadata: Partial<ObjectMeta> = {}): Instrumentation {
  return make(Instrumentation, { name: 'agents', ...metadata }, { spec })
}

/** Takes a pod through the webhook's mutation, with no cluster. */
export async function admit(given: Pod, options: AdmitOptions = {}): Promise<Admitted> {
  const { objects = [instrumentation()], kubernetesVersion = '1.34', failing = [] } = options
  const settings = settingsSchema.parse({ enableGoInstrumentation: true, ...options.settings })
  const all = <T extends KubeObject>(kind: Kind<T>, namespace: string): T[] => {
    if (failing.includes(kind.kind)) throw new Error(`${kind.plural} are forbidden`)
    return objects
      .map((object) => ({ ...object, metadata: { namespace: 'shop', ...object.metadata } }) as KubeObject)
      .filter((object): object is T => isKind(kind, object) && object.metadata.namespace === namespace)
  }
  const warnings: string[] = []
  const context: MutationContext = {
    namespace: { name: 'shop', annotations: options.namespaceAnnotations },
    get: async (kind, name, namespace = 'shop') => all(kind, namespace).find(({ metadata }) => metadata.name === name),
    ownersOfOwner: async (kind, { name }) => (await context.get(kind, name))?.metadata.ownerReferences ?? [],
    list: async (kind, matches = () => true) => all(kind, 'shop').filter(matches),
    known: async (kind, namespace) => (failing.includes(kind.kind) ? [] : all(kind, namespace)),
    isApproved: ({ metadata }) => !options.unapproved?.includes(metadata.name),
    kubernetesVersion: async () => kubernetesVersion,
    warn: (message) => warnings.push(message),
  }
  const { mutate } = (instrumentationController(settings).admission as { mutates: Mutation<Pod> }).mutates
  const pod = plain(await mutate(given, context)) as Draft
  const container = (name: string): IContainer | undefined => allContainers(pod.spec).find((one) => one.name === name)
  const env = (name = 'app'): Record<string, unknown> =>
    Object.fromEntries(container(name)?.env?.map((one) => [one.name, one.value ?? one.valueFrom]) ?? [])
  return { pod, warnings, container, env }
}
