import { posix } from 'node:path'
import type { Language, Target } from './language.ts'
import { attachModule, COPIED_CONFIG, MODULE_HOME, type WebServer } from './web-module.ts'

const REQUESTS = { cpu: '1m', memory: '128Mi' }
const LIBRARIES = `${MODULE_HOME}/sdk_lib/lib`
const MODULE_CONFIG = 'opentelemetry_agent.conf'

/** In the order in which they depend on each other. */
const APACHE_LIBRARIES = [
  'common',
  'resources',
  'trace',
  'otlp_recordable',
  'exporter_ostream_span',
  'exporter_otlp_grpc',
  'webserver_sdk',
]

export const apacheHttpd: Language = {
  name: 'apache-httpd',
  agent: {
    field: 'apacheHttpd',
    setting: 'ApacheHttpd',
    requests: REQUESTS,
    defaults: { version: '2.4', configPath: '/usr/local/apache2/conf' },
  },
  refusesInitContainers: true,
  deliver: (target) => attachModule(target, apacheServer(target)),
}

export const nginx: Language = {
  name: 'nginx',
  agent: { field: 'nginx', setting: 'Nginx', requests: REQUESTS, defaults: { configFile: '/etc/nginx/nginx.conf' } },
  refusesInitContainers: true,
  deliver: (target) => attachModule(target, nginxServer(target)),
  searchPaths: ({ isFirst }) => (isFirst ? [{ name: 'LD_LIBRARY_PATH', last: LIBRARIES }] : []),
}

function apacheServer({ spec }: Target): WebServer {
  const { configPath = '', version, attrs } = spec.apacheHttpd ?? {}
  const configDir = posix.resolve('/', configPath)
  const module = `${MODULE_HOME}/WebServerModule/Apache/libmod_apache_otel${version === '2.2' ? '22' : ''}.so`
  return {
    name: 'apache',
    configDir,
    edits: ['httpd.conf'],
    copy: { command: ['cp', '-r', `${configDir}/.`, COPIED_CONFIG] },
    attrs,
    directivePrefix: 'ApacheModule',
    moduleFile: MODULE_CONFIG,
    moduleConfig: (directives) => [
      ...APACHE_LIBRARIES.map((library) => `LoadFile ${LIBRARIES}/libopentelemetry_${library}.so`),
      `LoadModule otel_apache_module ${module}`,
      ...directives,
    ],
    configVariable: 'OTEL_APACHE_AGENT_CONF',
    instanceVariable: 'APACHE_SERVICE_INSTANCE_ID',
    argument: configDir,
    script: [
      `{ cat httpd.conf; printf '\\nInclude %s/${MODULE_CONFIG}\\n' "$1"; } > .edited`,
      'mv -f .edited httpd.conf',
    ],
  }
}

function nginxServer({ spec }: Target): WebServer {
  const { configFile = '', attrs } = spec.nginx ?? {}
  const { dir: configDir, base: mainFile } = posix.parse(posix.resolve('/', configFile))
  // The module is built for each version of nginx, and only the application's image knows which one it has.
  const copy = [
    'set -e',
    `cp -r "$1"/. ${COPIED_CONFIG}`,
    'banner=$(nginx -v 2>&1)',
    'version=${banner##*/}',
    `echo "\${version%% *}" > ${COPIED_CONFIG}/version.txt`,
  ]
  return {
    name: 'nginx',
    configDir,
    edits: [mainFile, 'conf.d'],
    copy: { command: ['/bin/sh', '-c'], args: [copy.join('\n'), '--', configDir] },
    attrs,
    directivePrefix: 'NginxModule',
    moduleFile: `conf.d/${MODULE_CONFIG}`,
    moduleConfig: (directives) => directives.map((directive) => `${directive};`),
    configVariable: 'OTEL_NGINX_AGENT_CONF',
    instanceVariable: 'OTEL_NGINX_SERVICE_INSTANCE_ID',
    argument: mainFile,
    script: [
      'read -r version < version.txt',
      `module=${MODULE_HOME}/WebServerModule/Nginx/$version/ngx_http_opentelemetry_module.so`,
      `{ printf 'env OTEL_RESOURCE_ATTRIBUTES;\\nload_module %s;\\n' "$module"; cat "./$1"; } > .edited`,
      'mv -f .edited "./$1"',
    ],
  }
}
