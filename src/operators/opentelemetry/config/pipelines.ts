/** The mistakes in `service` for which the collector refuses to start. */
import type { Findings } from 'keelson'
import { dig, type Path } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { spellingOf } from './components.ts'
import { mapAt } from './lookup.ts'

const CONFIG = ['spec', 'config']
const SERVICE = [...CONFIG, 'service']
const SIGNALS = ['logs', 'metrics', 'traces', 'profiles']

export function checkPipelines(config: CollectorConfig, { reject, warn }: Findings): void {
  const checkDefined = (ids: string[] | undefined, path: Path, ...sections: string[]): void => {
    for (const [index, id] of (ids ?? []).entries()) {
      if (id.includes('${') || sections.some((section) => dig(config, section, id) !== undefined)) continue
      const message = `"${id}" is not defined under ${sections.join(' or ')}`
      // The Go operator's own end-to-end cases have this slip, and need it admitted.
      if (dig(config, id) === undefined) reject([...SERVICE, ...path, index], message)
      else warn([...SERVICE, ...path, index], `${message}, so the collector will not start. Indent it further`)
    }
  }
  checkDefined(config.service.extensions, ['extensions'], 'extensions')
  for (const [name, pipeline] of Object.entries(config.service.pipelines)) {
    const at = ['pipelines', name]
    if (!name.includes('${') && !SIGNALS.includes(spellingOf(name)))
      reject([...SERVICE, ...at], `a pipeline's name must start with a signal, as in logs or traces/${name}`)
    checkDefined(pipeline.processors, [...at, 'processors'], 'processors')
    for (const end of ['receivers', 'exporters'] as const) {
      checkDefined(pipeline[end], [...at, end], end, 'connectors')
      if (pipeline[end].length === 0) reject([...SERVICE, ...at, end], 'must not be empty')
    }
  }
  checkConnectors(config, reject)
}

function checkConnectors(config: CollectorConfig, reject: Findings['reject']): void {
  const pipelines = Object.values(config.service.pipelines)
  const [received, exported] = (['receivers', 'exporters'] as const).map(
    (end) => new Set(pipelines.flatMap((pipeline) => pipeline[end])),
  )
  if ([...(received ?? []), ...(exported ?? [])].some((id) => id.includes('${'))) return
  for (const id of Object.keys(mapAt(config, 'connectors'))) {
    if (received?.has(id) !== exported?.has(id))
      reject([...CONFIG, 'connectors', id], 'must be an exporter of one pipeline and a receiver of another')
  }
}
