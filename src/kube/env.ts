import type { IEnvVar } from 'kubernetes-models/v1'

export function fromSecret(name: string, secret: string, key: string): IEnvVar {
  return { name, valueFrom: { secretKeyRef: { name: secret, key } } }
}

export function fromField(name: string, fieldPath: string): IEnvVar {
  return { name, valueFrom: { fieldRef: { fieldPath } } }
}

/** Those that are set, each in both cases, since programs differ in which they read. */
export function proxyVariables(values: Record<string, string | undefined>): IEnvVar[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value ? [name, name.toLowerCase()].map((spelling) => ({ name: spelling, value })) : [],
  )
}
