import * as z from 'zod'
import { type Provenance, Reply, type Routes, refuse, text, withoutEmpty } from '../api/call.ts'
import { fingerprint, sortedBy } from '../api/identity.ts'
import { checkProvenance, checkVersion } from './guards.ts'

export interface Template {
  name: string
  template: string
  version: string
  provenance: Provenance
}

export const templateRoutes: Routes = {
  'GET /api/v1/provisioning/templates': (db) => sortedBy(db.templates.values(), ({ name }) => name).map(withoutEmpty),
  'GET /api/v1/provisioning/templates/:name': (db, call) =>
    withoutEmpty(db.templates.get(call.param('name')) ?? refuse(404, 'template not found')),
  'PUT /api/v1/provisioning/templates/:name'(db, call) {
    const name = call.param('name')
    const sent = call.body(z.object({ template: z.string().min(1), version: text }))
    const template = asDefinition(name, sent.template.trim())
    checkBlocks(template)
    checkProvenance(db.templates.get(name), call)
    checkVersion(db.templates.get(name), sent.version)
    const stored = { name, template, version: fingerprint(template), provenance: call.provenance }
    db.templates.set(name, stored)
    return new Reply(202, withoutEmpty(stored))
  },
  'DELETE /api/v1/provisioning/templates/:name'(db, call) {
    const name = call.param('name')
    checkProvenance(db.templates.get(name), call)
    checkVersion(db.templates.get(name), call.query.get('version'))
    db.templates.delete(name)
    return new Reply(204)
  },
}

function asDefinition(name: string, content: string): string {
  if (/\{\{\s*define/.test(content)) return content
  return `{{ define "${name}" }}\n  ${content.replaceAll('\n', '\n  ')}\n{{ end }}`
}

/** Of Go's template syntax, only the nesting is checked. */
function checkBlocks(template: string): void {
  const code = template.replace(/\/\*.*?\*\/\s*-?\}\}/gs, '}}')
  let depth = 0
  for (const [, keyword] of code.matchAll(/\{\{-?\s*(define|block|if|range|with|end)\b/g)) {
    if (depth === 0 ? keyword === 'end' : keyword === 'define') refuse(400, `invalid template: unexpected ${keyword}`)
    depth += keyword === 'end' ? -1 : 1
  }
  if (depth > 0) refuse(400, 'invalid template: unexpected EOF')
}
