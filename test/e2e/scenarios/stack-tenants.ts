import { expect } from 'vitest'
import { Event, Secret } from '../../../src/kube/kinds.ts'
import { decodeData } from '../../../src/kube/secrets.ts'
import { logsDashboard } from '../../../src/operators/stack/telemetry-stack/parts/logs-dashboard.ts'
import { linesIn, pushBody, queryPath } from '../programs/loki.ts'
import { createBucket } from '../programs/s3.ts'
import { otlpBody, runScript, telemetry } from '../programs/telemetry.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

const LOKI = 'app.kubernetes.io/instance=shop-loki,app.kubernetes.io/component!=lokistack-gateway'
const ODD_TEXT = 'C:\\dir "a" `b` 5%+{{.}}'

const TRACES = [
  'java.lang.IllegalStateException: jam\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException\n\t... 3 more',
  'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    press()\nValueError: jam',
  'panic: jam\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:5 +0x1d',
]

/** Four times the rate that its tenant may write. */
const FLOOD = `setInterval(() => console.log(Array.from({ length: 40 }, () => crypto.randomBytes(5000).toString('hex')).join('\\n')), 100)`

export default {
  shows: "three tenants get their own namespaces' lines, whatever a sender claims, and nobody reads another's",
  images: ['loki', 'gateway', 'agent', 's3', 'nodejs'],

  async run(run) {
    const { ns, step, note } = run
    const toolbox = await startToolbox(run, ns)
    await createBucket(run, ns, toolbox)
    const stack = telemetry(run, toolbox)
    const label = `${ns.name}/team`
    const tenant = (name, more) => ({ name, namespaceSelector: { matchLabels: { [label]: name } }, ...more })
    const teamNamespace = async (team) => {
      const created = await run.namespace()
      await run.kubectl(['label', 'namespace', created.name, `${label}=${team}`])
      return created
    }
    const tenants = [tenant('pears', { retentionDays: 30 }), tenant('plums', { ingestionRate: 1 }), tenant('figs')]
    const spec = { agent: { enabled: true }, events: { enabled: true }, clusterName: 'orchard', retentionDays: 7 }

    step('starting the stack')
    await stack.apply({ ...spec, tenants })
    const [pears, plums] = [await teamNamespace('pears'), await teamNamespace('plums')]
    const intruder = await startToolbox(run, plums)
    await stack.delivery()
    const credentialOf = async (name) => {
      const { url, ...files } = decodeData((await ns.get(Secret, `shop-tenant-${name}`)).data)
      return { url, tls: { ca: files['ca.crt'], cert: files['tls.crt'], key: files['tls.key'] } }
    }
    const linesOf = async (name, query, headers) => {
      const { url, tls } = await credentialOf(name)
      return linesIn(await toolbox.json(url + queryPath(query), { ...tls, headers }))
    }
    const comesTo = (name, query, lines) =>
      eventually(async () => expect(await linesOf(name, query)).toEqual(lines.toSorted()), { minutes: 2 })

    step("shipping pods' lines and Events")
    const print = (...lines) => `console.log(${JSON.stringify(lines.join('\n'))})`
    await runScript(run, pears, 'quiet', print('opted out'), { annotations: { 'stack.keelson.dev/logs': 'false' } })
    const forging = { annotations: { 'resource.opentelemetry.io/k8s.namespace.name': plums.name } }
    await runScript(run, pears, 'till', print('sold a pear', ...TRACES, ODD_TEXT), forging)
    const ofPears = `{k8s_cluster_name="orchard", k8s_namespace_name="${pears.name}", service_name="app"}`
    await comesTo('pears', ofPears, ['sold a pear', ...TRACES, ODD_TEXT])
    const involvedObject = { kind: 'Pod', namespace: pears.name, name: 'till' }
    await pears.create(Event, {
      metadata: { name: 'jam' },
      involvedObject,
      type: 'Warning',
      reason: 'Jam',
      message: 'it jams',
    })
    await comesTo('pears', '{service_name="kubernetes-events"} | k8s_event_reason="Jam" | detected_level="warn"', [
      'it jams',
    ])

    step("searching with the dashboard's query")
    const { expr } = logsDashboard('').panels.at(-1).targets[0]
    const search = expr.replace('${search:percentencode}', encodeURIComponent(ODD_TEXT)).replace(/\$\w+/g, '.+')
    expect(await linesOf('pears', search)).toEqual([ODD_TEXT])

    step('forging a tenant')
    const claims = { 'k8s.namespace.name': pears.name, [`keelson:${label}`]: 'pears', 'service.name': 'forger' }
    const headers = { 'X-Scope-OrgID': 'pears' }
    const guessing = { headers: { ...headers, 'X-Keelson-Token': 'guess' }, json: otlpBody('guessed', claims) }
    expect(await intruder.request(`${stack.otlp}/v1/logs`, guessing)).toMatchObject({ status: 503 })
    await intruder.fetch(`${stack.otlp}/v1/logs`, { headers, json: otlpBody('forged', claims) })
    await comesTo('plums', `{service_name="forger", k8s_namespace_name="${plums.name}"}`, ['forged'])
    expect(await linesOf('pears', '{service_name="forger"}')).toEqual([])
    const post = {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(otlpBody('at once', { 'service.name': 'hasty' })),
    }
    await runScript(run, pears, 'hasty', `fetch('${stack.otlp}/v1/logs', ${JSON.stringify(post)})`)
    await comesTo('pears', '{service_name="hasty"}', ['at once'])

    step("reading and deleting another tenant's logs")
    const [all, own, other] = [
      await stack.loki('pears|plums'),
      await credentialOf('plums'),
      await credentialOf('pears'),
    ]
    const asPears = { headers: all.as.headers, rejectUnauthorized: false }
    const deletion = `${all.url('compactor')}/loki/api/v1/delete?query=${encodeURIComponent(ofPears)}&start=1`
    const attempts = [
      [all.url('query-frontend').replace('https', 'http') + queryPath(ofPears), asPears],
      [all.url('query-frontend') + queryPath(ofPears), asPears],
      [all.url('query-frontend') + queryPath(ofPears), { ...asPears, ...own.tls }],
      [other.url + queryPath(ofPears), own.tls],
      [`${own.url}/loki/api/v1/push`, { ...own.tls, json: pushBody({ a: 'b' }, 'line') }],
      [deletion, { ...asPears, method: 'POST' }],
      [deletion, { ...(await stack.loki('pears')).as, method: 'POST' }],
    ]
    const answers = await Promise.all(attempts.map(([url, options]) => intruder.request(url, options)))
    expect(answers.map(({ status = 'no TLS' }) => status)).toEqual([400, 'no TLS', 'no TLS', 403, 403, 'no TLS', 403])
    expect(await linesOf('plums', ofPears, { 'X-Scope-OrgID': 'pears' })).toEqual([])
    expect(await all.lines('{service_name=~"forger|hasty"}')).toEqual(['at once', 'forged'])
    expect(await (await stack.loki()).lines('{k8s_cluster_name=~".+"} |~ "^Keelson.s probe"')).toEqual([])
    note(`${attempts.length} attempts to read, write or delete without the right were refused`)

    step('flooding one tenant')
    await runScript(run, plums, 'flood', FLOOD)
    await eventually(async () =>
      expect(await toolbox.fetch(`${all.url('distributor')}/metrics`, all.as)).toMatch(
        /reason="rate_limited".*tenant="plums"/,
      ),
    )
    await runScript(run, pears, 'clock', 'setInterval(() => console.log("tick", Date.now()), 200)')
    const ticks = async () => (await linesOf('pears', `${ofPears} |= "tick"`)).map((line) => Number(line.split(' ')[1]))
    await eventually(async () => expect((await ticks()).length).toBeGreaterThan(100))
    const lag = Date.now() - Math.max(...(await ticks()))
    const backlog = await toolbox.fetch(`http://${ns.host('shop-agent-collector-monitoring')}:8888/metrics`)
    const waiting = Number(/^otelcol_exporter_queue_size\{.*tenant-plums.*\} (\S+)$/m.exec(backlog)[1]) / 2 ** 20
    expect([waiting > 10, lag < 10_000], `${waiting} MiB, ${lag} ms`).toEqual([true, true])
    note(`with ${Math.round(waiting)} MiB of one tenant waiting, another's newest line was ${lag} ms old`)
    await plums.kubectl(['delete', 'pod', 'flood'])

    step('adding a tenant and removing one')
    const lokiPods = async () => (await ns.pods(LOKI)).map(({ metadata }) => metadata.uid)
    const before = await lokiPods()
    await stack.apply({ ...spec, tenants: [tenants[0], tenants[2], tenant('limes', { retentionDays: 90 })] })
    await stack.delivery()
    await runScript(run, await teamNamespace('limes'), 'till', print('sold a lime'))
    await comesTo('limes', '{service_name="app"}', ['sold a lime'])
    expect(await lokiPods()).toEqual(before)
    expect(await (await stack.loki('plums')).lines('{service_name="forger"}')).toEqual(['forged'])
    const printed = (await pears.logs('clock'))
      .trim()
      .split('\n')
      .map((line) => Number(line.split(' ')[1]))
    await eventually(async () => expect((await ticks()).filter((tick) => tick <= printed.at(-1))).toEqual(printed), {
      minutes: 2,
    })
    note(
      `a new tenant restarted none of ${before.length} Loki pods, and all ${printed.length} lines of a running pod came back`,
    )
  },
}
