import { setImmediate } from 'node:timers/promises'
import {
  type Connection,
  type JsonObject,
  type KubeObject,
  kubeconfigOf,
  ManifestError,
  parseManifests,
  toJson,
  unicodeEscape,
} from 'keelson/kube'
import { HelmError, inWorkspace, KUBECONFIG_FILE, type Workspace } from './program.ts'
import type { Chart } from './source.ts'

export interface Release {
  name: string
  namespace: string
  chart: Chart
  values: JsonObject
}

/**
 * The chart's CRDs and objects. Nothing is written, and Helm keeps no record of a release.
 *
 * @param connection gives the chart `lookup` and the cluster's capabilities. Every rendered kind must then be served.
 */
export function template(
  release: Release,
  connection: Connection | undefined,
  signal: AbortSignal,
): Promise<KubeObject[]> {
  return inWorkspace(signal, async (workspace) => {
    const { name, namespace, chart, values } = release
    await workspace.write('chart.tgz', chart.archive)
    // Helm reads JSON as YAML, which forbids some characters that JSON leaves as they are.
    await workspace.write(
      'values.json',
      toJson(values).replace(/[\u007f-\u009f\u2028\u2029\ufeff-\uffff]/g, unicodeEscape),
    )
    // An upgrade also spares us Helm's check that it owns the live objects.
    const args = ['template', name, './chart.tgz', `--namespace=${namespace}`, '--values=values.json', '--is-upgrade']
    const output = await workspace.helm([
      ...args,
      '--include-crds',
      '--skip-tests',
      ...(connection ? await clusterAccess(connection, workspace) : []),
    ])
    return parseOutput(output, signal)
  })
}

async function clusterAccess(connection: Connection, { write, helm }: Workspace): Promise<string[]> {
  await write(KUBECONFIG_FILE, await kubeconfigOf(connection))
  // Helm 3 asks the cluster for its capabilities only with --validate, which Helm 4 refuses beside --dry-run.
  const isHelm3 = (await helm(['version', '--short'])).startsWith('v3.')
  return ['--dry-run=server', '--disable-openapi-validation', ...(isHelm3 ? ['--validate'] : [])]
}

/** A document at a time, since a large output read at once would keep the Lease from being renewed. */
async function parseOutput(output: string, signal: AbortSignal): Promise<KubeObject[]> {
  const objects: KubeObject[] = []
  let source = "the chart's output"
  for (const document of output.split(/(?<=\n)(?=---\r?\n)/)) {
    source = /^# Source: (.*)/m.exec(document)?.[1] ?? source
    try {
      objects.push(...parseManifests(document, 'output').map(({ object }) => object))
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error
      throw new HelmError(`${source}: ${error.message.replace(/^output:\d+: /, '')}`)
    }
    await setImmediate(undefined, { signal })
  }
  return objects
}
