import type { Path } from 'keelson/kube'

export const WILDCARD = '*'

const STEP = /(?:^|\.)([^.[\]]+)|\.?\[(?:(\d+)|'([^']*)'|"([^"]*)"|([^\]'"]+))\]/gy

/** Reads `a.b[0]['c.d']`, with or without JSONPath's `$.` in front. Undefined if the text is no such path. */
export function parseFieldPath(text: string): Path | undefined {
  const path = text.trim().replace(/^\$(?=[.[])/, '')
  const steps = [...path.matchAll(STEP)]
  if (steps.length === 0 || steps.map(([whole]) => whole).join('') !== path) return undefined
  return steps.map(
    ([, name, index, ...keys]) => name ?? (index ? Number(index) : (keys.find((key) => key !== undefined) ?? '')),
  )
}
