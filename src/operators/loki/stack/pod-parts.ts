import { createHash } from 'node:crypto'
import { compareText, type StringMap } from 'keelson/kube'
import type { IEnvVar, IVolume, IVolumeMount } from 'kubernetes-models/v1'

/** What one feature, such as object storage or TLS, adds to a pod and its main container. */
export interface PodPart {
  args?: string[]
  env?: IEnvVar[]
  volumes?: IVolume[]
  mounts?: IVolumeMount[]
  /** A change of one rolls the pods. */
  annotations?: StringMap
}

export function combine(...parts: (PodPart | false | undefined)[]): Required<PodPart> {
  const present = parts.filter((part) => typeof part === 'object')
  return {
    args: present.flatMap(({ args = [] }) => args),
    env: present.flatMap(({ env = [] }) => env),
    volumes: present.flatMap(({ volumes = [] }) => volumes),
    mounts: present.flatMap(({ mounts = [] }) => mounts),
    annotations: Object.assign({}, ...present.map(({ annotations }) => annotations)),
  }
}

export function mounted(
  name: string,
  mountPath: string,
  source: Omit<IVolume, 'name'>,
  options?: Partial<IVolumeMount>,
): PodPart {
  return { volumes: [{ name, ...source }], mounts: [{ name, mountPath, ...options }] }
}

/** A user's name for a volume if it can be one, and otherwise a name derived from it. */
export function volumeName(wanted: string, taken: string[] = []): string {
  if (/^(?=.{1,63}$)[a-z\d]([-a-z\d]*[a-z\d])?$/.test(wanted) && !taken.includes(wanted)) return wanted
  return `volume-${sha1(wanted).slice(0, 10)}`
}

export function rollOn(trigger: string, value: string): PodPart {
  return { annotations: { [`loki.grafana.com/${trigger}`]: value } }
}

/** For noticing a change only. It is the Go operator's choice, and the same input should give the same annotation. */
export function sha1(...texts: string[]): string {
  return createHash('sha1').update(texts.join('')).digest('hex')
}

export function hashOfValues(values: StringMap): string {
  const entries = Object.entries(values).sort(([a], [b]) => compareText(a, b))
  return sha1(...entries.map(([key, value]) => `${key},${value},`))
}
