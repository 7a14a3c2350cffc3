import { expect } from 'vitest'
import { ConfigMap, make } from '../../../src/kube/kinds.ts'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { Instrumentation } from '../../../src/operators/opentelemetry/api/instrumentation.ts'
import { resource } from '../pods.ts'
import { collector, podsOfCollector } from '../programs/collector.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

/** Each calls URL every two seconds, and knows nothing of OpenTelemetry. */
const APPLICATIONS = {
  nodejs: {
    command: ['node', '/app/app.js'],
    source: "setInterval(() => require('node:http').get(process.env.URL, (answer) => answer.resume()), 2000)",
  },
  python: {
    command: ['python3', '/app/app.py'],
    source:
      "import os, time, urllib.request\nwhile True:\n  urllib.request.urlopen(os.environ['URL']).read()\n  time.sleep(2)\n",
  },
  java: {
    command: ['java', '/app/App.java'],
    source: `class App { public static void main(String[] args) throws Exception {
      for (;; Thread.sleep(2000)) java.net.URI.create(System.getenv("URL")).toURL().openStream().close();
    } }`,
  },
}

export default {
  shows: 'injected Node.js, Python and Java agents each deliver a span, and that of Node.js through a sidecar',
  images: ['collector', ...Object.keys(APPLICATIONS).flatMap((language) => [language, `${language}-agent`])],

  async run(run) {
    const { ns, images, step } = run
    const toolbox = await startToolbox(run, ns)
    await toolbox.serveFile('/pears', 'ripe')
    const central = `http://${ns.host('central-collector')}:4318`
    const instrumentation = (name, endpoint) =>
      resource(Instrumentation, name, { exporter: { endpoint }, sampler: { type: 'always_on' } })
    await ns.apply(
      collector('central', { signal: 'traces' }),
      collector('beside', { signal: 'traces', mode: 'sidecar', exporters: { otlp_http: { endpoint: central } } }),
      instrumentation('direct', central),
      instrumentation('local', 'http://localhost:4318'),
    )
    await ns.settled(Collector, 'beside')
    const [sink] = await ns.readyPods(podsOfCollector('central'))

    for (const [language, { command, source }] of Object.entries(APPLICATIONS)) {
      step(`waiting for a span from ${language}`)
      const name = `${language}-till`
      const hasSidecar = language === 'nodejs'
      await ns.apply(make(ConfigMap, { name }, { data: { [command[1].split('/').at(-1)]: source } }))
      const { metadata } = await ns.serve(name, {
        image: images[language],
        command,
        env: [{ name: 'URL', value: `${toolbox.url}/pears` }],
        metadata: {
          annotations: {
            [`instrumentation.opentelemetry.io/inject-${language}`]: hasSidecar ? 'local' : 'direct',
            'sidecar.opentelemetry.io/inject': String(hasSidecar),
          },
        },
        volumeMounts: [{ name: 'app', mountPath: '/app' }],
        pod: { volumes: [{ name: 'app', configMap: { name } }] },
      })
      const wanted = [
        `service.name: Str(${name})`,
        `k8s.pod.name: Str(${metadata.name})`,
        `telemetry.sdk.language: Str(${language})`,
        '/pears',
      ]
      await eventually(async () => {
        const batches = (await ns.logs(sink.metadata.name)).split('ResourceSpans #')
        expect(
          batches.some((batch) => wanted.every((text) => batch.includes(text))),
          `a span with ${wanted.join(', ')}`,
        ).toBe(true)
      })
    }
  },
}
