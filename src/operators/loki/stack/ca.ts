import { type ReadContext, Referenced } from 'keelson'
import type { Path } from 'keelson/kube'
import type { CaReference } from '../api/tenants.ts'

export const DEFAULT_CA_KEY = 'service-ca.crt'

export async function readCa(
  context: ReadContext,
  { caName, caKey }: CaReference,
  path: Path,
  reason: string,
): Promise<{ key: string; pem: string }> {
  const key = caKey || DEFAULT_CA_KEY
  const configMap = await Referenced.read(context, {
    kind: 'ConfigMap',
    name: caName,
    path: [...path, 'caName'],
    reason,
  })
  configMap.required(key)
  return { key, pem: configMap.values[key] ?? '' }
}
