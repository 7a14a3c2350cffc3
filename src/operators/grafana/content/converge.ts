import { digestOf } from 'keelson/kube'
import type { Part } from './type.ts'

export interface Outcome<Live> {
  /** What was read, if it needed no write. */
  unchanged?: Live
  /** The essentials that Grafana has accepted and not stored. */
  ignored: string[]
}

/**
 * Grafana rewrites some of what it is given, and differently from version to version. So what it makes of a write is
 * remembered, and a form that `matches` does not know costs one write too many, not one at every resync.
 *
 * @param settled by part, a hash of what Grafana made of our last write. It is brought up to date
 */
export async function converge<Live>(
  part: Part<Live>,
  settled: Map<string, string>,
  secretsAreCurrent: boolean,
): Promise<Outcome<Live>> {
  const { name = '', sealed } = part
  const ignoredIn = (live: Live | undefined): string[] =>
    Object.entries((live && part.essentials?.(live)) ?? {}).flatMap(([what, isKept]) => (isKept ? [] : [what]))
  const live = await part.read()
  if (live !== undefined && (secretsAreCurrent || !sealed)) {
    const known = settled.get(name)
    // Whoever saved a sealed object may have changed nothing but a secret.
    const isRight = known ? known === digestOf(live) || (!sealed && part.matches(live)) : part.matches(live)
    if (isRight && sealed) settled.set(name, digestOf(live))
    if (isRight) return { unchanged: live, ignored: ignoredIn(live) }
  }
  settled.delete(name)
  await part.write(live)
  const result = live !== undefined || sealed ? await part.read() : undefined
  if (result !== undefined && (sealed || !part.matches(result))) settled.set(name, digestOf(result))
  return { ignored: ignoredIn(result) }
}
