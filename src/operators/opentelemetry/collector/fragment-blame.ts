/** Turns a finding about the merged config into one about the fragment that is at fault. */
import { type Finding, InvalidInput } from 'keelson'
import { parseField, problemsOf } from 'keelson/advanced'
import { ConfigMap, formatPath, type Path } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { configSchema } from '../api/collector-spec.ts'

export const REASON = 'InvalidFragment'
export const CONFIG = ['spec', 'config']

export interface Fragment {
  configMap: string
  key: string
  text: string
}

function nameOf({ configMap, key }: Fragment): string {
  return `ConfigMap ${configMap}, key ${key}`
}

export function about(fragment: Fragment, message: string): Finding {
  const subject = { kind: ConfigMap.kind, name: fragment.configMap }
  return { path: ['spec', 'configFrom'], subject, message: `${nameOf(fragment)}: ${message}` }
}

export function inConfig(path: Path): string {
  return formatPath(path.slice(CONFIG.length))
}

/** Which fragment has brought which part of the config. */
export class Blame {
  readonly #byPath = new Map<string, Fragment>()
  /** The first that has added anything below a path. */
  readonly #below = new Map<string, Fragment>()

  note(path: Path, fragment: Fragment): void {
    this.#byPath.set(JSON.stringify(path), fragment)
    for (const above of prefixesOf(path)) if (!this.#below.has(above)) this.#below.set(above, fragment)
  }

  sourceOf(path: Path): string {
    const fragment = this.#at(path)
    return fragment ? nameOf(fragment) : 'spec.config'
  }

  /** The finding as one about a fragment, if one has brought the field. */
  of({ path = [], message }: Finding): Finding | undefined {
    const fragment = this.#at(path)
    return fragment && about(fragment, `${inConfig(path)}: ${message}`)
  }

  /** Likewise if one has brought only a part of it. */
  within(finding: Finding): Finding | undefined {
    const { path = [], message } = finding
    const fragment = this.#below.get(JSON.stringify(path))
    return this.of(finding) ?? (fragment && about(fragment, `${inConfig(path)}: ${message}`))
  }

  parse(config: unknown): Collector['spec']['config'] {
    try {
      return parseField(configSchema, config, CONFIG)
    } catch (error) {
      throw new InvalidInput(
        REASON,
        problemsOf(error).map((problem) => this.of(problem) ?? problem),
      )
    }
  }

  #at(path: Path): Fragment | undefined {
    return prefixesOf(path)
      .map((prefix) => this.#byPath.get(prefix))
      .findLast(Boolean)
  }
}

function prefixesOf(path: Path): string[] {
  return path.map((_, index) => JSON.stringify(path.slice(0, index + 1)))
}
