import type { Findings } from 'keelson'
import type { Path } from 'keelson/kube'
import type { Relabel, RulerConfig } from '../api/ruler-config.ts'
import { readRegex } from '../go/regex.ts'

export function validateRulerConfig(config: RulerConfig, findings: Findings): void {
  checkRulerConfig(config, findings)
  warnOfIdleOverrides(config, findings)
}

export function checkRulerConfig({ spec }: RulerConfig, findings: Pick<Findings, 'reject'>): void {
  const overrides = Object.entries(spec.overrides ?? {}).map(([tenant, { alertmanager }]) => ({
    alertmanager,
    path: ['spec', 'overrides', tenant],
  }))
  for (const { alertmanager, path } of [{ alertmanager: spec.alertmanager, path: ['spec'] }, ...overrides]) {
    checkRelabelling(alertmanager?.relabelConfigs, [...path, 'alertmanager'], findings)
    const { credentials, credentialsFile } = alertmanager?.client?.headerAuth ?? {}
    if (credentials && credentialsFile)
      findings.reject(
        [...path, 'alertmanager', 'client', 'headerAuth'],
        'takes credentials or credentialsFile, not both',
      )
  }
  if (spec.remoteWrite?.enabled && !spec.remoteWrite.client)
    findings.reject(['spec', 'remoteWrite', 'client'], 'is required when remoteWrite is enabled')
  const client = spec.remoteWrite?.enabled ? spec.remoteWrite.client : undefined
  const path = ['spec', 'remoteWrite', 'client']
  checkRelabelling(client?.relabelConfigs, path, findings)
  for (const name of Object.keys(client?.additionalHeaders ?? {})) {
    if (name.toLowerCase() === 'authorization')
      findings.reject([...path, 'additionalHeaders', name], 'comes from authorizationSecretName')
  }
}

/** No component of Loki starts on these mistakes, since all read the same config. */
function checkRelabelling(steps: Relabel[] | undefined, path: Path, findings: Pick<Findings, 'reject'>): void {
  for (const [index, { action, regex, targetLabel, modulus }] of (steps ?? []).entries()) {
    const at = [...path, 'relabelConfigs', index]
    const { problem } = readRegex(regex)
    if (problem) findings.reject([...at, 'regex'], problem)
    if ((action === 'replace' || action === 'hashmod') && !targetLabel)
      findings.reject([...at, 'targetLabel'], `is required for ${action}`)
    if (action === 'hashmod' && !modulus) findings.reject([...at, 'modulus'], 'is required for hashmod')
  }
}

function warnOfIdleOverrides({ spec }: RulerConfig, findings: Findings): void {
  for (const [tenant, { alertmanager }] of Object.entries(spec.overrides ?? {})) {
    for (const field of ['externalUrl', 'externalLabels'] as const) {
      if (alertmanager?.[field])
        findings.warn(
          ['spec', 'overrides', tenant, 'alertmanager', field],
          'has no effect: Loki has one for all tenants',
        )
    }
  }
}
