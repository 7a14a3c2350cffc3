import type { IEnvVar } from 'kubernetes-models/v1'

/**
 * A container's variable that contains a key of a Secret.
 *
 * @example const env = [fromSecret('TOKEN', 'login', 'token')]
 */
export function fromSecret(name: string, secret: string, key: string): IEnvVar {
  return { name, valueFrom: { secretKeyRef: { name: secret, key } } }
}

/**
 * A container's variable that contains a field of its pod.
 *
 * @example const env = [fromField('POD_IP', 'status.podIP')]
 */
export function fromField(name: string, fieldPath: string): IEnvVar {
  return { name, valueFrom: { fieldRef: { fieldPath } } }
}

/**
 * A container's variables for those values that are set, each in both cases, since programs differ in which they read.
 *
 * @example const env = proxyVariables({ HTTPS_PROXY: process.env.HTTPS_PROXY })
 */
export function proxyVariables(values: Record<string, string | undefined>): IEnvVar[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value ? [name, name.toLowerCase()].map((spelling) => ({ name: spelling, value })) : [],
  )
}
