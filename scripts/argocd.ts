import { readFileSync } from 'node:fs'
import { defaultControllers } from '../src/install/manifests.ts'
import { groupOf } from '../src/kube/objects.ts'
import { toYaml } from '../src/kube/yaml.ts'
import type { Operator } from '../src/runtime/controller/operator.ts'

const SCRIPT = new URL('../deploy/argocd/health.lua', import.meta.url)

/**
 * A patch of Argo CD's ConfigMap that gives every kind the one health check. Each kind has its own key, since a wildcard
 * is allowed only inside `resource.customizations`, where it would replace what the user has.
 */
export function argoCdPatch(operators: Operator[]): string {
  const script = readFileSync(SCRIPT, 'utf8')
  const kinds = operators.flatMap((operator) => defaultControllers(operator)).map((controller) => controller.for)
  const data = kinds.map((kind) => [`resource.customizations.health.${groupOf(kind)}_${kind.kind}`, script])
  const patch = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm' }, data: Object.fromEntries(data) }
  return `# Generated from health.lua by \`npm run generate\`. Do not edit.\n${toYaml(patch)}`
}
