/** The checks of a controller that need no cluster. Each gives the faults that it finds. */
import { createPatch } from 'rfc6902'
import { renderOffline } from '../../inspect/offline.ts'
import { plain } from '../../kube/json.ts'
import { describe, groupOf, type KubeObject } from '../../kube/objects.ts'
import { convert, olderVersion, parseResource, type Resource } from '../../runtime/api/kind.ts'
import { parseField } from '../../runtime/api/parse.ts'
import type { Controller } from '../../runtime/controller/controller.ts'
import { frozen } from '../../runtime/render/frozen.ts'

const YEARS_LATER_MS = 1e11

/** Where two values differ, or undefined. It names no value, since that may be a Secret's. */
export function differenceOf(a: unknown, b: unknown): string | undefined {
  const paths = createPatch(plain({ value: a }), plain({ value: b })).map(({ path }) => path.slice('/value'.length))
  return paths.length > 0 ? paths.slice(0, 5).join(', ') || 'the whole' : undefined
}

export async function checkPurity(
  controller: Controller,
  resource: KubeObject,
  inputs: KubeObject[],
  now: Date,
): Promise<string[]> {
  const render = async (): Promise<object> => {
    // Frozen, the resource turns an edit by `render` into an error.
    const guarded: Controller = {
      ...controller,
      render: (given, context) => controller.render?.(frozen(given), context) ?? [],
    }
    const { children } = await renderOffline(guarded, structuredClone(resource), inputs, now)
    return Object.fromEntries(children.map((child) => [describe(child), child]))
  }
  const difference = differenceOf(await render(), await yearsLater(render))
  const advice = 'Use context.now and context.generate, and keep no state'
  return difference ? [`render of ${describe(resource)} is not pure: two calls differ in ${difference}. ${advice}`] : []
}

/** A hook that reads the system's clock would seldom be caught by two calls in the same second. */
async function yearsLater<R>(run: () => Promise<R>): Promise<R> {
  const real = Date
  const now = (): number => real.now() + YEARS_LATER_MS
  globalThis.Date = new Proxy(real, {
    construct: (target, given) => Reflect.construct(target, given.length > 0 ? given : [now()]),
    get: (target, key) => (key === 'now' ? now : Reflect.get(target, key)),
  })
  return run().finally(() => {
    globalThis.Date = real
  })
}

export function checkConversions({ for: kind }: Controller, given: Resource): string[] {
  const older = olderVersion(kind, given.apiVersion)
  const resource = older ? { ...given, spec: parseField(older.spec, given.spec, ['spec']) } : parseResource(kind, given)
  const served = (kind.olderVersions ?? []).filter(({ fromCurrent }) => fromCurrent)
  return [kind.apiVersion, ...served.map(({ version }) => `${groupOf(kind)}/${version}`)].flatMap((apiVersion) => {
    const back = convert(kind, plain(convert(kind, resource, apiVersion)), resource.apiVersion)
    const difference = differenceOf({ spec: resource.spec }, { spec: back.spec })
    return difference ? [`${describe(given)} does not come back from ${apiVersion} as it was: ${difference}`] : []
  })
}
