/**
 * Half of an answer from the API server is `managedFields`, and nearly all of its maps. An object's field sets are the same
 * in its every version, and for the most part in its siblings. So they are cut out of the text, and each is parsed once.
 */
import { parseShallow } from './nesting.ts'
import type { FieldSet, KubeObject, ManagedFieldsEntry } from './objects.ts'
import { Recent } from './recent.ts'

const KEY = '"fieldsV1":'
/** Half of a surrogate pair, which Go never writes. */
const HOLE = '\ud800'
const LEAF: FieldSet = Object.freeze({})

const parts = new Recent<FieldSet>(2 ** 18)

/** Parses an object, a list or a watch's event. The parts of its field sets are shared, and so frozen. */
export function parseAnswer<T>(text: string): T {
  const cutOut: string[][] = []
  let [rest, from] = ['', 0]
  for (let at = text.indexOf(`${KEY}{`); at !== -1; at = text.indexOf(`${KEY}{`, from)) {
    const members: string[] = []
    rest += `${text.slice(from, at)}${KEY}"\\ud800"`
    from = readMembers(text, at + KEY.length + 1, members)
    cutOut.push(members)
  }
  const value = parseShallow<T>(rest + text.slice(from))
  if (cutOut.length === 0) return value
  const holes = holesIn(value as Answer)
  // A user's own data may have a key of that name too.
  if (holes.length !== cutOut.length) return parseShallow<T>(text)
  for (const [index, entry] of holes.entries())
    entry.fieldsV1 = Object.assign({}, ...(cutOut[index] ?? []).map((member) => parts.get(member, parseMember)))
  return value
}

interface Answer extends Partial<KubeObject> {
  object?: Partial<KubeObject>
  items?: Partial<KubeObject>[]
}

function holesIn(answer: Answer): ManagedFieldsEntry[] {
  const objects = answer.metadata?.name ? [answer] : (answer.items ?? [answer.object])
  const holes: ManagedFieldsEntry[] = []
  for (const object of objects) {
    for (const entry of object?.metadata?.managedFields ?? [])
      if ((entry.fieldsV1 as unknown) === HOLE) holes.push(entry)
  }
  return holes
}

const [QUOTE, BACKSLASH, COMMA, OPEN, CLOSE] = [0x22, 0x5c, 0x2c, 0x7b, 0x7d]

/** Collects the text of each member of the map whose content begins at `start`, and returns where that map ends. */
function readMembers(text: string, start: number, members: string[]): number {
  let [depth, from, isQuoted] = [0, start, false]
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at)
    if (code === BACKSLASH) at++
    else if (code === QUOTE) isQuoted = !isQuoted
    else if (isQuoted) continue
    else if (code === OPEN) depth++
    else if (depth > 0) depth -= Number(code === CLOSE)
    else if (code === COMMA || code === CLOSE) {
      members.push(text.slice(from, at))
      from = at + 1
      if (code === CLOSE) return from
    }
  }
  return text.length
}

function parseMember(member: string): FieldSet {
  return withSharedLeaves(parseShallow(`{${member}}`))
}

/** A field set is mostly empty maps, and with one of its own for each they would be a third of a cache. */
function withSharedLeaves(fields: FieldSet): FieldSet {
  let shared = LEAF
  for (const step in fields) {
    fields[step] = withSharedLeaves(fields[step] ?? LEAF)
    shared = fields
  }
  return Object.freeze(shared)
}
