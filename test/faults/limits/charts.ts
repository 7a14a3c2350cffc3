import { randomBytes } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { DaprInstance } from '../../../src/operators/dapr/api/kinds.ts'
import { MIB } from './cap.ts'
import { expectVerdict, tryOperator } from './trial.ts'

const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: only\n'

/** `files(over)` are added to a chart of one ConfigMap. Helm waits before its command `slow`. */
function chartLimit({ name, refusal, files, slow }) {
  return {
    name,
    mostlyWaits: slow !== undefined,
    attempt(rig, isOver) {
      const prepare = ({ dir, name, env }) => {
        const chart = join(dir, 'chart')
        mkdirSync(join(chart, 'templates'), { recursive: true })
        const all = { 'Chart.yaml': 'apiVersion: v2\nname: dapr\nversion: 1.0.0', 'templates/all.yaml': CONFIG_MAP }
        for (const [file, content] of Object.entries({ ...all, ...files?.(isOver) }))
          writeFileSync(join(chart, file), content)
        if (slow) env.PATH = slowHelm(dir, rig.helm.env.PATH, slow, isOver ? 130 : 105)
        return [`--dapr-chart=${chart}`, `--dapr-namespace=${name}`]
      }
      const { apiVersion, kind } = DaprInstance
      const instance = { apiVersion, kind, metadata: { name: 'dapr-instance' }, spec: { values: {} } }
      return tryOperator(rig, { operators: ['dapr'], clusterWide: true, kinds: () => [DaprInstance], prepare }, (run) =>
        expectVerdict(run, instance, isOver && refusal),
      )
    },
  }
}

function slowHelm(dir, PATH, command, seconds) {
  const script = `#!/bin/sh\n[ "$1" != ${command} ] || sleep ${seconds} >/dev/null 2>&1\nPATH='${PATH}' exec helm "$@"\n`
  writeFileSync(join(dir, 'helm'), script, { mode: 0o755 })
  return dir + delimiter + PATH
}

/** A ConfigMap may contain a mebibyte, and each of these has a 128th of one less. */
export const configMaps = (count) => `{{- range until ${count} }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: part-{{ . }}
data:
  text: |
{{ repeat 8128 (printf "    %s\\n" (repeat 123 "x")) }}
{{- end }}`

export const CHART_LIMITS = [
  chartLimit({
    name: 'chart-size',
    refusal: 'limit of 64 MiB',
    // Helm takes no file of more than 5 MiB.
    files: (isOver) =>
      Object.fromEntries(
        Array.from({ length: 16 }, (_, n) => [`${n}.bin`, randomBytes(4 * MIB - (isOver ? 0 : 8192))]),
      ),
  }),
  chartLimit({
    name: 'chart-output',
    refusal: 'limit of 64 MiB',
    files: (isOver) => ({ 'templates/all.yaml': configMaps(isOver ? 65 : 64) }),
  }),
  chartLimit({ name: 'chart-load-time', refusal: '120 s', slow: 'package' }),
  chartLimit({ name: 'chart-render-time', refusal: '120 s', slow: 'template' }),
]
