import type { Controller, Resource } from 'keelson'
import { type MutationContext, readResource, validateResource } from 'keelson/advanced'
import { keyOf, messageOf } from 'keelson/kube'
import { isTrue } from './annotations.ts'

export interface Candidates<T extends Resource> {
  controller: Controller<T>
  /** How messages name one. */
  noun: string
  /** Gets the resource as stored, which may not be valid. */
  isEligible?(stored: T): boolean
}

const REFERENCE = /^(?:([a-z\d-]{1,63})\/)?([a-z\d][a-z\d.-]{0,252})$/

/** The resource that an `inject` annotation means, with its defaults. It throws the reason if there is none to use. */
export async function choose<T extends Resource>(
  value: string,
  candidates: Candidates<T>,
  context: MutationContext,
): Promise<T> {
  const { controller, noun } = candidates
  const stored = isTrue(value) ? await theOnly(candidates, context) : await named(value, candidates, context)
  try {
    const resource = readResource(controller, stored)
    validateResource(controller, resource)
    return resource
  } catch (cause) {
    throw new Error(`the ${noun} ${keyOf(stored.metadata)} is not valid: ${messageOf(cause)}`, { cause })
  }
}

async function theOnly<T extends Resource>(
  { controller, noun, isEligible }: Candidates<T>,
  { list, namespace }: MutationContext,
): Promise<T> {
  const [only, ...others] = await list(controller.for, isEligible)
  if (!only) throw new Error(`the namespace ${namespace.name} has no ${noun}`)
  if (others.length === 0) return only
  const names = [only, ...others].map(({ metadata }) => metadata.name).sort()
  throw new Error(`the namespace ${namespace.name} has more than one ${noun}, so name one of ${names.join(', ')}`)
}

async function named<T extends Resource>(
  value: string,
  { controller, noun, isEligible }: Candidates<T>,
  context: MutationContext,
): Promise<T> {
  const [, namespace = context.namespace.name, name] = REFERENCE.exec(value) ?? []
  if (!name) throw new Error('its annotation must be true, false, NAME or NAMESPACE/NAME')
  const found = await context.get(controller.for, name, namespace)
  if (!found) throw new Error(`there is no ${noun} ${namespace}/${name}`)
  if (isEligible?.(found) === false) throw new Error(`${found.kind} ${namespace}/${name} is not a ${noun}`)
  return found
}
