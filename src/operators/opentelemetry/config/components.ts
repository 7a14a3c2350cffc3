import { compareText, dig, type Path } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'

export type Section = 'receivers' | 'processors' | 'exporters' | 'extensions'

/** A component that a pipeline or `service.extensions` names. Those that are only defined do not run. */
export interface Component {
  section: Section
  /** Such as `otlp/internal`. */
  id: string
  /** The part of the id before the slash, in its current spelling. */
  type: string
  /** Undefined when the section does not define it. */
  settings: unknown
  path: Path
}

/** The collector is moving its component names to snake case, and takes both spellings meanwhile. */
const CURRENT_SPELLINGS = new Map(
  [
    'cloud_foundry',
    'flink_metrics',
    'fluent_forward',
    'http_check',
    'k8s_attributes',
    'k8s_objects',
    'kubelet_stats',
    'resource_detection',
    'ssh_check',
    'tcp_log',
    'udp_log',
  ].map((type) => [type.replace('_', ''), type]),
)

export function typeOf(id: string): string {
  const [type = ''] = id.split('/')
  return CURRENT_SPELLINGS.get(type) ?? type
}

/** In the order of the sections given, and by id within each, so that what is built from them never reorders. */
export function enabledComponents(config: CollectorConfig, ...sections: Section[]): Component[] {
  const { extensions = [], pipelines } = config.service
  return sections.flatMap((section) => {
    const ids =
      section === 'extensions' ? extensions : Object.values(pipelines).flatMap((pipeline) => pipeline[section] ?? [])
    return [...new Set(ids)].sort(compareText).map((id) => ({
      section,
      id,
      type: typeOf(id),
      settings: dig(config, section, id),
      path: ['spec', 'config', section, id],
    }))
  })
}
