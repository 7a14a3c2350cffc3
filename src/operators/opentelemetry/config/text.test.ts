import { createHash } from 'node:crypto'
import { expect, it } from 'vitest'
import { parseYaml } from '../../../kube/yaml.ts'
import { defaultConfig } from './defaults.ts'
import { configFile, configHash } from './text.ts'

it("gives the Go operator's hash for a defaulted config", () => {
  const config = defaultConfig({
    service: { pipelines: { traces: { receivers: ['otlp'], processors: ['batch'], exporters: ['debug'] } } },
    processors: { batch: { timeout: '10s', send_batch_size: 10000 } },
    exporters: { debug: {} },
    receivers: { otlp: { protocols: { http: null, grpc: {} } } },
  })
  expect(configHash(config).slice(0, 8)).toBe('5723ff27')
})

it('hashes what Go would write: keys by bytes, HTML escaped, nulls kept, empty lists and unknown sections left out', () => {
  const config = {
    misspelt: {},
    receivers: { x: { 9: null, 10: '<a&b>\u2028', '😀': 1e21, '\uffee': 0.5 } },
    exporters: {},
    service: { extensions: [], pipelines: { logs: { receivers: [], processors: [], exporters: [] } } },
  }
  const expected =
    '{"receivers":{"x":{"10":"\\u003ca\\u0026b\\u003e\\u2028","9":null,"\uffee":0.5,"😀":1e+21}},"exporters":{},' +
    '"service":{"pipelines":{"logs":{"exporters":[],"receivers":[]}}}}'
  expect(configHash(config)).toBe(createHash('sha256').update(expected).digest('hex'))
})

it("keeps users' text as text in the file", () => {
  const receivers = {
    x: { version: '1.10', flag: 'on', date: '2024-05-01', note: 'a: b\n- c', reference: '${env:HOME}' },
  }
  expect(parseYaml(configFile({ receivers, exporters: {}, service: { pipelines: {} } })).receivers).toEqual(receivers)
})
