import { posix } from 'node:path'
import type { MutationContext } from 'keelson/advanced'
import { ConfigMap, Secret } from 'keelson/kube'
import type { IEnvVar, IVolume, IVolumeMount } from 'kubernetes-models/v1'
import type { InstrumentationSpec } from '../api/instrumentation.ts'
import { dnsName } from '../names.ts'

export interface ExporterTls {
  volumes: IVolume[]
  mounts: IVolumeMount[]
  variables: IEnvVar[]
}

/** @throws if the pod would wait for ever for a volume */
export async function exporterTls(
  { exporter }: InstrumentationSpec,
  { get, namespace }: MutationContext,
): Promise<ExporterTls> {
  const { secretName, configMapName, ca_file, cert_file, key_file } = exporter?.tls ?? {}
  const lacks = (what: string): Error => new Error(`the namespace ${namespace.name} has no ${what} for exporter.tls`)
  if (secretName && !(await get(Secret, secretName))) throw lacks(`Secret ${secretName}`)
  if (configMapName && !(await get(ConfigMap, configMapName))) throw lacks(`ConfigMap ${configMapName}`)

  const secretDir = `/otel-auto-instrumentation-secret-${secretName ?? ''}`
  const configMapDir = `/otel-auto-instrumentation-configmap-${configMapName}`
  const tls: ExporterTls = { volumes: [], mounts: [], variables: [] }
  const mount = (volume: IVolume, mountPath: string): void => {
    tls.volumes.push(volume)
    tls.mounts.push({ name: volume.name, mountPath, readOnly: true })
  }
  const point = (name: string, dir: string, file?: string): void => {
    if (file) tls.variables.push({ name: `OTEL_EXPORTER_OTLP_${name}`, value: posix.resolve(dir, file) })
  }
  if (secretName) mount({ name: dnsName`otel-auto-secret-${secretName}`, secret: { secretName } }, secretDir)
  if (configMapName)
    mount({ name: dnsName`otel-auto-configmap-${configMapName}`, configMap: { name: configMapName } }, configMapDir)
  point('CERTIFICATE', configMapName ? configMapDir : secretDir, ca_file)
  point('CLIENT_CERTIFICATE', secretDir, cert_file)
  point('CLIENT_KEY', secretDir, key_file)
  return tls
}
