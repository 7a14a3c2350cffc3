import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { temporaryDir } from '../../../../test/support/process.ts'
import { admit, asking, instrumentation, podOf } from '../injection/pods.fixture.ts'

const AGENT = '/opt/opentelemetry-webserver/agent'
const COPY = '/opt/opentelemetry-webserver/source-conf'

/** A folder that stands in for the root of every container, with a stand-in for the agent's image and for nginx. */
function machine(files) {
  const { path: root, remove } = temporaryDir()
  onTestFinished(remove)
  const all = {
    '/opt/opentelemetry/conf/opentelemetry_sdk_log4cxx.xml.template': 'log to __agent_log_dir__',
    '/bin/nginx': '#!/bin/sh\necho "nginx version: nginx/1.26.0 (Ubuntu)" >&2',
    [`${AGENT}/.keep`]: '',
    [`${COPY}/.keep`]: '',
    ...files,
  }
  for (const [path, text] of Object.entries(all)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), text, { mode: 0o755 })
  }
  return {
    root,
    read: (path) => readFileSync(join(root, path), 'utf8').replaceAll(root, ''),
    run({ command, args = [], env = [] }) {
      const values = { PATH: `${root}/bin:${process.env.PATH}` }
      // As the kubelet does, with `pod-1` for whatever it would look up.
      for (const { name, value = 'pod-1' } of env)
        values[name] = value.replace(/\$\((\w+)\)/g, (reference, other) => values[other] ?? reference)
      const [program, ...rest] = [...command, ...args].map((arg) => arg.replace(/\/(opt|srv)\//g, `${root}$&`))
      execFileSync(program, rest, { env: values })
    },
  }
}

it("makes Apache load the module, also from a ConfigMap's links", async () => {
  const attrs = [
    { name: 'ApacheModuleTraceAsError', value: 'OFF' },
    { name: 'ApacheModuleOtelExporterHeaders', valueFrom: { secretKeyRef: { name: 'key', key: 'header' } } },
  ]
  const spec = { apacheHttpd: { configPath: '/srv/conf/', version: '2.2', attrs } }
  const { annotations } = asking({ 'inject-apache-httpd': 'true' })
  const { pod } = await admit(
    podOf({ annotations: { ...annotations, 'resource.opentelemetry.io/service.name': 'a "b"\nUser root' } }),
    { objects: [instrumentation(spec)] },
  )
  const { root, run, read } = machine({ '/srv/conf/..data/httpd.conf': 'Listen 80' })
  symlinkSync('..data/httpd.conf', join(root, '/srv/conf/httpd.conf'))
  for (const container of pod.spec.initContainers) run(container)

  expect(read(`${COPY}/httpd.conf`)).toBe('Listen 80\nInclude /srv/conf/opentelemetry_agent.conf\n')
  expect(read(`${AGENT}/conf/opentelemetry_sdk_log4cxx.xml`)).toBe(`log to ${AGENT}/logs`)
  expect(read(`${COPY}/opentelemetry_agent.conf`).split('\n')).toEqual(
    expect.arrayContaining([
      `LoadModule otel_apache_module ${AGENT}/WebServerModule/Apache/libmod_apache_otel22.so`,
      'ApacheModuleServiceName "a \\"b\\" User root"',
      'ApacheModuleServiceInstanceId pod-1',
      'ApacheModuleOtelExporterHeaders pod-1',
      'ApacheModuleTraceAsError OFF',
    ]),
  )
})

it('makes nginx load the module that was built for its version', async () => {
  const spec = { nginx: { configFile: '/srv/nginx/main.conf' }, exporter: { endpoint: 'http://$(OTEL_NODE_IP):4317' } }
  const { pod, env } = await admit(podOf(asking({ 'inject-nginx': 'true' })), { objects: [instrumentation(spec)] })
  const { run, read } = machine({ '/srv/nginx/main.conf': 'http {}\n' })
  for (const container of pod.spec.initContainers) run(container)

  expect(read(`${COPY}/main.conf`)).toBe(
    `env OTEL_RESOURCE_ATTRIBUTES;\nload_module ${AGENT}/WebServerModule/Nginx/1.26.0/ngx_http_opentelemetry_module.so;\nhttp {}\n`,
  )
  expect(read(`${COPY}/conf.d/opentelemetry_agent.conf`)).toContain(
    'NginxModuleOtelExporterEndpoint http://pod-1:4317;\n',
  )
  expect(env().LD_LIBRARY_PATH).toBe(`${AGENT}/sdk_lib/lib`)
})

it('moves to the copy the mounts that would hide its edits, and keeps the rest', async () => {
  const paths = ['/etc/nginx/certs', '/etc/nginx/nginx.conf', '/etc/nginx/conf.d/', '/etc/nginx-other']
  const volumeMounts = paths.map((mountPath) => ({ name: 'files', mountPath }))
  const { pod, container } = await admit(
    podOf(asking({ 'inject-nginx': 'true' }), {
      containers: [{ name: 'app', volumeMounts }],
      volumes: [{ name: 'files' }],
    }),
    { objects: [instrumentation({ nginx: { volumeLimitSize: '1Gi' } })] },
  )
  const pathsIn = (name) => container(name).volumeMounts.map(({ mountPath }) => mountPath)
  expect(pathsIn('app')).toEqual(['/etc/nginx/certs', '/etc/nginx-other', AGENT, '/etc/nginx'])
  expect(pathsIn('otel-agent-source-container-clone')).toEqual([...paths, COPY])
  expect(pod.spec.volumes.at(-1)).toEqual({ name: 'otel-nginx-agent', emptyDir: { sizeLimit: '1Gi' } })
})

it('serves both servers in one pod', async () => {
  const annotations = {
    'inject-apache-httpd': 'true',
    'apache-httpd-container-names': 'a',
    'inject-nginx': 'true',
    'inject-nginx-container-names': 'n',
  }
  const { pod, warnings } = await admit(podOf(asking(annotations), { containers: [{ name: 'a' }, { name: 'n' }] }))
  expect([pod.spec.initContainers.length, warnings]).toEqual([4, []])
})
