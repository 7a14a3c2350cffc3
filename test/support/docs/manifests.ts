import { join } from 'node:path'
import { controllersFor } from '../../../src/cli/flags.ts'
import { renderOffline, withDescendants } from '../../../src/inspect/offline.ts'
import { readManifests } from '../../../src/kube/manifests.ts'
import { mergePatched } from '../../../src/kube/merge-patch.ts'
import { isKind } from '../../../src/kube/objects.ts'
import { parseYamlDocuments } from '../../../src/kube/yaml.ts'
import { OPERATORS } from '../../../src/operators/index.ts'
import { formatProblem } from '../../../src/runtime/controller/problems.ts'
import { ROOT } from '../process.ts'

export const CONTROLLERS = controllersFor(OPERATORS, { daprChart: join(ROOT, 'examples/dapr/stand-in') })

const EXAMPLES = (
  await readManifests(['examples', 'examples/parts', 'examples/dapr'].map((folder) => join(ROOT, folder)))
).map(({ object }) => object)

const documentsOf = ({ text }) => parseYamlDocuments(text).flatMap(({ value }) => value ?? [])

function wholeObjectsOf(page) {
  const sound = page.blocks.filter(({ language, options }) => language === 'yaml' && !options.invalid)
  return sound.flatMap(documentsOf).filter(({ kind }) => kind)
}

/** The objects that a block stands for, with each fragment merged into a whole resource. */
export function objectsOf(block, page) {
  return documentsOf(block).map((document) => {
    if (document.kind) return document
    const whole = [...wholeObjectsOf(page), ...EXAMPLES].find(({ kind }) => kind === block.options.in)
    if (!whole)
      throw new Error('a fragment needs in=KIND, and a whole example of that kind on its page or in examples/')
    return mergePatched(whole, document)
  })
}

/** All that `keelson render --strict` would fail on, given the page's other objects and the examples' Secrets. */
export async function renderingProblems(objects, page) {
  const placed = (object) => ({ ...object, metadata: { namespace: 'default', ...object.metadata } })
  const others = [...EXAMPLES.filter(({ kind }) => kind === 'Secret'), ...wholeObjectsOf(page), ...objects]
  const inputs = others.filter((object) => objects.includes(object) || !controllerOf(object)).map(placed)
  const problems = []
  for (const object of objects.filter(controllerOf).map(placed).map(withoutDownload)) {
    const own = await renderOffline(controllerOf(object), object, inputs)
    const { mistakes, warnings } = await withDescendants(object, own, CONTROLLERS, inputs)
    problems.push(...mistakes, ...warnings)
  }
  return problems.map(formatProblem)
}

function controllerOf(object) {
  return CONTROLLERS.find((controller) => isKind(controller.for, object))
}

/** Tests reach only loopback, so `spec.chart` is left to the API server's check. */
function withoutDownload(object) {
  return object.kind === 'DaprInstance' ? mergePatched(object, { spec: { chart: null } }) : object
}
