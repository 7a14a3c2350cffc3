/** An effect with `once` has its success stored on the resource, where it outlasts the process and a restore. */
import { digestOf } from '../../kube/json.ts'
import type { KubeObject } from '../../kube/objects.ts'
import type { Self } from '../controller/sync-context.ts'
import type { Effect, EffectState } from './effects.ts'

export type Unrecorded = Map<string, { input: string; value: unknown }>

/** An id may be any text, which an annotation's name may not. */
function annotationOf({ id }: { id: string }): string {
  return `keelson.dev/done-${digestOf(id).slice(0, 16)}`
}

export function recalled<R>(effect: Effect<R>, { metadata }: KubeObject): EffectState<R> | undefined {
  const [, input, result] = /^(\S+) (.*)$/s.exec(metadata.annotations?.[annotationOf(effect)] ?? '') ?? []
  // A copy of a resource has its annotations too, and has had nothing done for it.
  if (result === undefined || input !== inputOf(effect, metadata)) return undefined
  return { state: 'done', value: JSON.parse(result).value }
}

/** @param unrecorded the resource's results whose record has yet to be stored, by effect */
export function recording<R>(effect: Effect<R>, self: Self, unrecorded: Unrecorded): Effect<R> {
  // If only the record fails, its retry must not repeat the work.
  return {
    ...effect,
    repeatMs: undefined,
    async run(attempt) {
      const { metadata } = self.latest()
      const key = `${metadata.uid} ${annotationOf(effect)}`
      const input = inputOf(effect, metadata)
      const known = unrecorded.get(key)
      const value = known?.input === input ? (known.value as R) : await effect.run(attempt)
      unrecorded.set(key, { input, value })
      await self.amend(() => ({
        metadata: { annotations: { [annotationOf(effect)]: `${input} ${JSON.stringify({ value })}` } },
      }))
      unrecorded.delete(key)
      return value
    },
  }
}

function inputOf({ input }: { input: unknown }, { namespace, name }: KubeObject['metadata']): string {
  return digestOf([namespace, name, input]).slice(0, 32)
}
