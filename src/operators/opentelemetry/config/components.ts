import { compareText, dig, type Path } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { catalogEntry, SECTIONS, type Section } from './catalog.ts'
import { mapAt } from './lookup.ts'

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

export function typeOf(section: Section, id: string): string {
  const spelling = spellingOf(id)
  return catalogEntry(section, spelling)?.type ?? spelling
}

export function spellingOf(id: string): string {
  return id.split('/')[0]?.trim() ?? ''
}

/**
 * Those that a pipeline or `service.extensions` names, since the others do not run. They are in the order of the sections
 * given, and by id within each, so that what is built from them never reorders.
 */
export function enabledComponents(config: CollectorConfig, ...sections: Exclude<Section, 'connectors'>[]): Component[] {
  const { extensions = [], pipelines } = config.service
  return sections.flatMap((section) => {
    const ids =
      section === 'extensions' ? extensions : Object.values(pipelines).flatMap((pipeline) => pipeline[section] ?? [])
    const isConnector = (id: string): boolean =>
      ['receivers', 'exporters'].includes(section) && dig(config, 'connectors', id) !== undefined
    return componentsOf(
      config,
      section,
      ids.filter((id) => !isConnector(id)),
    )
  })
}

/** The collector reads the settings of each, whether or not it runs. */
export function definedComponents(config: CollectorConfig): Component[] {
  return SECTIONS.flatMap((section) => componentsOf(config, section, Object.keys(mapAt(config, section))))
}

function componentsOf(config: CollectorConfig, section: Section, ids: string[]): Component[] {
  return [...new Set(ids)].sort(compareText).map((id) => ({
    section,
    id,
    type: typeOf(section, id),
    settings: dig(config, section, id),
    path: ['spec', 'config', section, id],
  }))
}
