import type { IWebhookClientConfig } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import { groupOf, type Kind, versionOf } from '../../kube/objects.ts'

/** The name of both webhook configurations, and of the Secret that contains their certificates. */
export function webhooksName(installation: string): string {
  return `${installation}-webhooks`
}

export const CONVERSION_PATH = '/convert'

/** The path that controller-runtime would use, and that existing manifests therefore expect. */
export function admissionPath(step: 'mutate' | 'validate', kind: Kind): string {
  const parts = [step, groupOf(kind).replaceAll('.', '-'), versionOf(kind), kind.kind.toLowerCase()]
  return `/${parts.filter(Boolean).join('-')}`
}

export function atPath({ service, url }: IWebhookClientConfig, path: string): IWebhookClientConfig {
  return service ? { service: { ...service, path } } : { url: new URL(path, url).href }
}
