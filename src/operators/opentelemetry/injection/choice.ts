import { type MutationContext, readResource, validateResource } from 'keelson/advanced'
import { keyOf, messageOf, plain } from 'keelson/kube'
import { isTrue, referenceIn } from './annotations.ts'
import type { Injecting, Injector } from './injector.ts'

/** By the stored resource, since every pod of a rollout asks for the same. */
const checked = new WeakMap<Injecting, Injecting>()

/** The resource that an `inject` annotation means, with its defaults. It throws the reason if there is none to use. */
export async function choose<T extends Injecting>(
  value: string,
  injector: Injector<T>,
  context: MutationContext,
): Promise<T> {
  const { controller, noun } = injector
  const stored = isTrue(value) ? await theOnly(injector, context) : await named(value, injector, context)
  try {
    const resource = (checked.get(stored) as T | undefined) ?? readResource(controller, stored)
    if (!checked.has(stored)) validateResource(controller, resource)
    checked.set(stored, resource)
    // Parts of the spec go into the pod, and are changed there.
    return { ...resource, spec: plain(resource.spec) }
  } catch (cause) {
    throw new Error(`the ${noun} ${keyOf(stored.metadata)} is not valid: ${messageOf(cause)}`, { cause })
  }
}

async function theOnly<T extends Injecting>(
  { controller, noun, isEligible }: Injector<T>,
  { list, namespace }: MutationContext,
): Promise<T> {
  const [only, ...others] = await list(controller.for, isEligible)
  if (!only) throw new Error(`the namespace ${namespace.name} has no ${noun}`)
  if (others.length === 0) return only
  const names = [only, ...others].map(({ metadata }) => metadata.name).sort()
  throw new Error(`the namespace ${namespace.name} has more than one ${noun}, so name one of ${names.join(', ')}`)
}

async function named<T extends Injecting>(
  value: string,
  { controller, noun, isEligible }: Injector<T>,
  context: MutationContext,
): Promise<T> {
  const { namespace, name } = referenceIn(value, context.namespace.name) ?? {}
  if (!name) throw new Error('its annotation must be true, false, NAME or NAMESPACE/NAME')
  const found = await context.get(controller.for, name, namespace)
  if (!found) throw new Error(`there is no ${noun} ${namespace}/${name}`)
  if (isEligible?.(found) === false) throw new Error(`${found.kind} ${namespace}/${name} is not a ${noun}`)
  return found
}
