import fc from 'fast-check'
import { expect, it } from 'vitest'
import { duration } from './alerting/duration.ts'
import { startGrafana } from './grafana.fixture.ts'

const API = '/api/v1/provisioning'
const GROUP = `${API}/folder/f/rule-groups/g`
const EDITABLE = { 'x-disable-provenance': 'true' }
const query = { refId: 'A', datasourceUid: 'loki', relativeTimeRange: { from: 600 }, model: { queryType: 'range' } }
const email = { uid: 'mail', name: 'team', type: 'email', settings: { addresses: 'a@example.com' } }

function rule(uid, fields = {}) {
  const required = { orgID: 1, folderUID: 'f', ruleGroup: 'g', noDataState: 'OK', execErrState: 'Error', for: '0s' }
  return { uid, title: uid, condition: 'A', data: [query], ...required, ...fields }
}

async function withFolder(options) {
  const grafana = await startGrafana(options)
  await grafana.ok('POST /api/folders', { uid: 'f', title: 'F' })
  return { ...grafana, order: async () => (await grafana.ok(`GET ${GROUP}`)).rules.map(({ uid }) => uid) }
}

it('respells durations as Prometheus does', () => {
  const spellings = {
    '0': '0s',
    '90s': '1m30s',
    '5m0s': '5m',
    '24h': '1d',
    '168h': '1w',
    '8d': '8d',
    '1500ms': '1s500ms',
  }
  for (const [sent, read] of Object.entries(spellings)) expect(duration.parse(sent)).toBe(read)
  for (const sent of ['', '1.5h', '1s1m', '5', '-1s']) expect(duration.safeParse(sent).success, sent).toBe(false)
  fc.assert(
    fc.property(fc.nat(), (seconds) => {
      const read = duration.parse(`${seconds}s`)
      expect([duration.parse(read), duration.parse(`${seconds * 1000}ms`)]).toEqual([read, read])
    }),
  )
})

it('fills in rules, and blanks what a recording rule ignores', async () => {
  const { ok } = await withFolder()
  const record = { metric: 'up:sum', from: 'A' }
  await ok(`PUT ${GROUP}`, {
    interval: 30,
    rules: [rule('a', { for: '120s', labels: {} }), rule('b', { for: '1m', record })],
  })
  const { interval, rules } = await ok(`GET ${GROUP}`)
  const model = { queryType: 'range', intervalMs: 1000, maxDataPoints: 43_200 }
  expect(interval).toBe(30)
  expect(rules[0]).toEqual({
    ...rule('a', { for: '2m', keep_firing_for: '0s', isPaused: false, notification_settings: null, record: null }),
    data: [{ ...query, queryType: 'range', relativeTimeRange: { from: 600, to: 0 }, model }],
    id: expect.any(Number),
    updated: expect.any(String),
  })
  expect(rules[1]).toMatchObject({ record, for: '0s', condition: '', noDataState: '' })
  expect(await ok(`GET ${API}/alert-rules`)).toMatchObject([{ provenance: 'api' }, { provenance: 'api' }])
})

it('replaces a group whole or not at all', async () => {
  const { ok, status, order } = await withFolder()
  const put = (rules, interval = 60) => status(`PUT ${GROUP}`, { interval, rules })
  await put([rule('a'), rule('b'), rule('c')])
  await put([rule('c'), rule('a')])
  expect(await put([rule('a')], 45)).toBe(400)
  expect(await put([rule('d'), rule('d')])).toBe(400)
  expect(await put([rule('d'), rule('e', { notification_settings: { receiver: 'absent' } })])).toBe(400)
  expect(await put([rule('d', { data: [{ ...query, relativeTimeRange: {} }] })])).toBe(400)
  expect(await put([])).toBe(200)
  expect(await order()).toEqual(['c', 'a'])
  expect(await status('DELETE /api/folders/f')).toBe(400)
  await ok(`DELETE ${GROUP}`, undefined, EDITABLE)
  expect([await status(`GET ${GROUP}`), await status(`DELETE ${GROUP}`)]).toEqual([404, 404])
})

it('wants rules created one by one before 11.5.2, and keeps their order', async () => {
  const { ok, status, order } = await withFolder({ version: '11.4.0' })
  const group = { interval: 60, rules: [rule('b'), rule('a')] }
  expect(await status(`PUT ${GROUP}`, group)).toBe(500)
  for (const uid of ['a', 'b']) expect(await status(`POST ${API}/alert-rules`, rule(uid))).toBe(201)
  await ok(`PUT ${GROUP}`, group)
  expect(await order()).toEqual(['a', 'b'])
  await ok(`PUT ${API}/alert-rules/a`, rule('a', { title: 'New' }))
  expect((await ok(`GET ${API}/alert-rules/a`)).title).toBe('New')
  await ok(`DELETE ${API}/alert-rules/a`)
  await ok('DELETE /api/folders/f?forceDeleteRules=true')
  expect(await ok(`GET ${API}/alert-rules`)).toEqual([])
})

it("redacts a receiver's secrets, and keeps one that is sent back redacted", async () => {
  const { ok, status } = await startGrafana()
  const slack = { uid: 's', name: 'chat', type: 'slack', settings: { url: 'https://hush', token: '', title: 'T' } }
  await ok(`POST ${API}/contact-points`, slack)
  await ok(`POST ${API}/contact-points`, email)
  const [read, ...others] = await ok(`GET ${API}/contact-points?name=chat`)
  expect([read.settings, others]).toEqual([{ url: '[REDACTED]', title: 'T' }, []])
  expect(await status(`PUT ${API}/contact-points/s`, read)).toBe(202)
  expect(await status(`PUT ${API}/contact-points/s`, { ...slack, settings: { title: 'T' } })).toBe(400)
  expect(await status(`POST ${API}/contact-points`, slack)).toBe(409)
  expect(await status(`POST ${API}/contact-points`, { ...slack, uid: 't', type: 'pigeon' })).toBe(400)
})

it.each([
  ['12.3.0', 'grafana-default-email', 1],
  ['13.1.3', 'empty', 0],
])('starts version %s with the contact point %s', async (version, receiver, listed) => {
  const { ok } = await startGrafana({ version })
  expect(await ok(`GET ${API}/policies`)).toMatchObject({ receiver })
  expect(await ok(`GET ${API}/contact-points`)).toHaveLength(listed)
})

it('normalises the policy tree', async () => {
  const { ok, status } = await startGrafana()
  const put = (route) => status(`PUT ${API}/policies`, { receiver: 'empty', routes: [route] }, EDITABLE)
  await put({
    continue: false,
    routes: [],
    repeat_interval: '24h',
    object_matchers: [
      ['b', '=', '"x"'],
      ['a', '=~', 'y'],
    ],
  })
  expect(await ok(`GET ${API}/policies`)).toEqual({
    receiver: 'empty',
    routes: [
      {
        repeat_interval: '1d',
        object_matchers: [
          ['a', '=~', 'y'],
          ['b', '=', 'x'],
        ],
      },
    ],
  })
  const faults = [
    { receiver: 'absent' },
    { mute_time_intervals: ['absent'] },
    { group_interval: '0s' },
    { group_by: ['...', 'a'] },
    { matchers: [{ name: 'a' }] },
  ]
  for (const route of faults) expect(await put(route), JSON.stringify(route)).toBe(400)
})

it('keeps what the policy uses', async () => {
  const { ok, status } = await startGrafana()
  await ok(`POST ${API}/contact-points`, email)
  await ok(`POST ${API}/mute-timings`, { name: 'night' })
  await ok(`PUT ${API}/policies`, { receiver: 'team', routes: [{ mute_time_intervals: ['night'] }] })
  const remove = async () => [
    await status(`DELETE ${API}/contact-points/mail`),
    await status(`DELETE ${API}/mute-timings/night`),
  ]
  expect(await remove()).toEqual([409, 409])
  await ok(`PUT ${API}/contact-points/mail`, { ...email, name: 'renamed' })
  expect(await ok(`GET ${API}/policies`)).toMatchObject({ receiver: 'renamed' })
  await ok(`DELETE ${API}/policies`)
  expect([...(await remove()), ...(await remove())]).toEqual([202, 204, 202, 204])
})

it.each([
  { path: 'policies', body: { receiver: 'empty' }, refusals: [403, 403] },
  { path: 'templates/t', body: { template: 'text' }, refusals: [403, 403] },
  { path: 'mute-timings/m', create: 'mute-timings', body: { name: 'm' }, refusals: [403, 403] },
  { path: 'contact-points/mail', create: 'contact-points', body: email, refusals: [500, 202] },
])('locks $path, and does not unlock it', async ({ path, create, body, refusals }) => {
  const { ok, status } = await startGrafana()
  const put = `PUT ${API}/${path}`
  await ok(create ? `POST ${API}/${create}` : put, body, EDITABLE)
  await ok(put, body)
  expect([await status(put, body, EDITABLE), await status(`DELETE ${API}/${path}`, undefined, EDITABLE)]).toEqual(
    refusals,
  )
  await ok(`DELETE ${API}/${path}`)
})

it('trims a template, and wraps one that defines nothing', async () => {
  const { ok, status } = await startGrafana()
  const put = `PUT ${API}/templates/t`
  await ok(put, { template: ' a\nb\n' })
  const { template, version } = await ok(`GET ${API}/templates/t`)
  expect(template).toBe('{{ define "t" }}\n  a\n  b\n{{ end }}')
  await ok(put, { template: '{{ define "x" }}{{ if . }}{{ end }}{{ end }}\n', version })
  expect(await ok(`GET ${API}/templates`)).toMatchObject([{ template: '{{ define "x" }}{{ if . }}{{ end }}{{ end }}' }])
  expect(await status(put, { template: 'a', version })).toBe(409)
  expect(await status(put, { template: '{{ define "x" }}' })).toBe(400)
})

it("respells a mute timing's ranges", async () => {
  const { ok, status } = await startGrafana()
  const post = (interval) => status(`POST ${API}/mute-timings`, { name: 'm', time_intervals: [interval] })
  const faults = [
    { weekdays: ['friday:monday'] },
    { days_of_month: ['0'] },
    { location: 'Nowhere' },
    { times: [{ start_time: '9:00', end_time: '10:00' }] },
  ]
  for (const interval of faults) expect(await post(interval), JSON.stringify(interval)).toBe(400)
  await post({ weekdays: ['Monday:Friday'], months: ['January:march', '05:5'], days_of_month: ['1:-1'], years: [] })
  expect((await ok(`GET ${API}/mute-timings/m`)).time_intervals).toEqual([
    { weekdays: ['monday:friday'], months: ['1:3', '5'], days_of_month: ['1:-1'] },
  ])
  expect(await ok(`GET ${API}/mute-timings`)).toHaveLength(1)
  expect(await post({})).toBe(400)
})
