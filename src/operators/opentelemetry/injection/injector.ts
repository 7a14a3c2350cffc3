import type { Controller, Resource } from 'keelson'
import type { MutationContext } from 'keelson/advanced'
import type { StringMap } from 'keelson/kube'
import type { InjectionStatus, Reach } from '../api/injection.ts'
import type { Annotations } from './annotations.ts'
import type { Draft } from './draft.ts'

export type Injecting = Resource & { spec: Reach; status?: { injection?: InjectionStatus } }

/** A kind of resource that goes into pods. Each pod gets parts of one: languages, or the sidecar. */
export interface Injector<T extends Injecting = Injecting> {
  controller: Controller<T>
  /** How messages name one. */
  noun: string
  /** Gets the resource as stored, which may not be valid. */
  isEligible?(stored: T): boolean
  /** The parts that a pod asks for, each with the value of its annotation. */
  askedBy(annotations: Annotations): [part: string, value: string][]
  /** The annotations that a selector stands for. */
  selecting(selector: NonNullable<Reach['selector']>, reference: string): StringMap
  /** The spec with all that the operator adds, and without the fields that no pod sees. */
  content(spec: T['spec']): T['spec']
  /** All of the content that reaches a pod with this part. */
  effect(content: T['spec'], part: string): unknown
  /** Whether a pod has been injected, by whatever operator. */
  isIn(pod: Draft): boolean
  inject(pod: Draft, context: MutationContext): Promise<Draft>
}
