import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { parseImage } from '../../../src/kube/images.ts'
import { Deployment, Pod } from '../../../src/kube/kinds.ts'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { watchedHelm } from '../../support/charts.ts'
import { keelson, launch, ROOT } from '../../support/process.ts'
import { IMAGES } from '../images.ts'
import { collector, podsOfCollector } from '../programs/collector.ts'
import { NotRun } from '../report.ts'
import { eventually } from '../waiting.ts'

export default {
  shows: "Helm installs on the host's network with other ports and a mirror's names, and `why` answers a mere reader",
  images: [],
  // The installation that every scenario has must leave this one's collector alone.
  keelson: { operators: 'loki' },

  async run(run) {
    const { ns, images, options, step } = run
    const registry = options.imageRegistry
    if (!registry) throw new NotRun("it needs --image-registry, with a mirror that has the core collector's image")
    const home = await run.namespace()
    const helm = await watchedHelm()
    run.defer(async () => helm.remove())
    const runHelm = async (args, values = {}) => {
      const command = [...args, `--namespace=${home.name}`, ...run.helmTarget]
      const { code, stderr } = await launch('helm', command, { env: helm.env, input: JSON.stringify(values) }).ended
      expect(code, stderr).toBe(0)
    }

    step('installing')
    const { repository, tag } = parseImage(images.keelson)
    const values = {
      image: { repository, tag },
      imageRegistry: registry,
      operators: ['opentelemetry'],
      watch: { namespaces: [ns.name] },
      replicas: 1,
      hostNetwork: true,
      webhook: { port: 19443 },
      metrics: { port: 18443 },
      probes: { port: 18081 },
      networkPolicy: { enabled: true },
    }
    await runHelm(['install', 'hosted', join(ROOT, 'deploy/chart'), '--values=-'], values)
    run.defer(() => runHelm(['uninstall', 'hosted']))
    await home.rolledOut(Deployment, 'hosted')
    const [{ status }] = await home.list(Pod)
    expect(status.podIP).toBe(status.hostIP)

    step("running a collector on the mirror's image")
    await eventually(() => ns.apply(collector('edge', { signal: 'logs' })))
    expect((await ns.settled(Collector, 'edge')).spec.replicas, 'a default from the webhook').toBe(1)
    const [pod] = await ns.readyPods(podsOfCollector('edge'))
    expect(pod.spec.containers[0].image).toBe(IMAGES.collector[0].replace(/^[^/]+/, registry))

    step('asking why, as an account that may only get collectors')
    await ns.kubectl(['create', 'role', 'reader', '--verb=get', '--resource=opentelemetrycollectors'])
    await ns.kubectl(['create', 'rolebinding', 'reader', '--role=reader', `--serviceaccount=${ns.name}:default`])
    const config = JSON.parse(
      (await run.kubectl(['config', 'view', '--raw', '--minify', '--flatten', '-o', 'json'])).stdout,
    )
    config.users[0].user = { token: (await ns.kubectl(['create', 'token', 'default'])).stdout.trim() }
    const kubeconfig = join(helm.dir, 'reader')
    writeFileSync(kubeconfig, JSON.stringify(config))
    const why = [
      'why',
      'otelcol/edge',
      '-n',
      ns.name,
      `--installation=${home.name}/hosted`,
      `--kubeconfig=${kubeconfig}`,
    ]
    await eventually(async () =>
      expect(await keelson(why)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('status of OpenTelemetryCollector edge'),
      }),
    )
    const proxied = `/api/v1/namespaces/${home.name}/services/https:hosted:metrics/proxy/metrics`
    const { stderr } = await launch('kubectl', [`--kubeconfig=${kubeconfig}`, 'get', '--raw', proxied]).ended
    expect(stderr, 'the metrics by the same way').toContain('You must be logged in')

    step('upgrading, with no port to spare')
    await runHelm(['upgrade', 'hosted', join(ROOT, 'deploy/chart'), '--values=-'], {
      ...values,
      runFlags: ['--log-level=debug'],
    })
    await home.rolledOut(Deployment, 'hosted')
    await eventually(() => ns.patch(Collector, 'edge', { spec: { replicas: 2 } }))
    await ns.settled(Collector, 'edge')
  },
}
