export const MAX_NESTING = 200

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = Buffer.from('"\\,[]{}')

/** Looks at JSON text before it is parsed, since parsing millions of open brackets takes seconds. */
export function nestsTooDeeply(json: string): boolean {
  let depth = 0
  for (let at = 0; at < json.length && depth <= MAX_NESTING; at++) {
    const code = json.charCodeAt(at)
    if (code === QUOTE) at = endOfString(json, at)
    else if (code === OPEN_LIST || code === OPEN_MAP) depth++
    else if (code === CLOSE_LIST || code === CLOSE_MAP) depth--
  }
  return depth > MAX_NESTING
}

/** One for each item of a list or a map, and for each of those that is empty. Parsed, `{},` takes twenty times its size. */
export function countValues(json: string): number {
  let count = 0
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at)
    if (code === QUOTE) at = endOfString(json, at)
    else if (code === COMMA || code === OPEN_LIST || code === OPEN_MAP) count++
  }
  return count
}

function endOfString(json: string, start: number): number {
  let at = start + 1
  while (at < json.length && json.charCodeAt(at) !== QUOTE) at += json.charCodeAt(at) === BACKSLASH ? 2 : 1
  return at
}
