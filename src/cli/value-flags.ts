/** The flags of `manifests` that each stand for one value. The others are given in a file. */
import { type Command, InvalidArgumentError, Option } from 'commander'
import { messageOf } from '../kube/errors.ts'
import type { StringMap } from '../kube/objects.ts'
import { parseSelector } from '../kube/selector-text.ts'
import { LABEL_KEY, LABEL_VALUE } from '../kube/selectors.ts'
import { parseBoolean, positiveInteger } from './flags.ts'
import type { Program } from './program.ts'

function matching(pattern: RegExp, rule: string): (value: string) => string {
  return (value) => {
    if (!pattern.test(value)) throw new InvalidArgumentError(`"${value}" must be ${rule}.`)
    return value
  }
}

export const imageName = matching(/^[a-z0-9][-\w.:/@]*$/i, "an image's name, such as registry.example.com/operator:1.0")
export const namespaceName = matching(
  /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
  'at most 63 lower-case letters, digits and dashes',
)
const secretName = matching(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, "a Secret's name")
/** It names a Service, and may name a Helm release. */
export const installationName = matching(
  /^[a-z]([-a-z0-9]{0,51}[a-z0-9])?$/,
  'at most 53 lower-case letters, digits and dashes, with a letter first',
)

function listOf(parse: (value: string) => string): (value: string, earlier?: string[]) => string[] {
  return (value, earlier = []) => [...new Set([...earlier, ...value.split(',').map((item) => parse(item.trim()))])]
}

function labels(value: string, earlier: StringMap = {}): StringMap {
  const pairs = value.split(',').map((pair) => pair.trim().split('='))
  if (
    !pairs.every(
      ([key = '', text, more]) =>
        LABEL_KEY.test(key) && text !== undefined && LABEL_VALUE.test(text) && more === undefined,
    )
  )
    throw new InvalidArgumentError('Write each label as KEY=VALUE.')
  return { ...earlier, ...Object.fromEntries(pairs) }
}

function selector(value: string): string {
  try {
    parseSelector(value)
    return value.trim()
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`)
  }
}

type ValueFlag = [path: string, flags: string, description: string, parse?: (value: string, earlier: never) => unknown]

const VALUE_FLAGS: ValueFlag[] = [
  ['imagePullSecrets', '--image-pull-secret <names>', 'Secrets with which to pull the image', listOf(secretName)],
  ['imageRegistry', '--image-registry <host/path>', "a mirror for the operators' default images"],
  ['replicas', '--replicas <count>', 'one leads, and all serve webhooks (default: 2)', positiveInteger],
  [
    'watch.namespaces',
    '--watch-namespace <names>',
    'watch only these, with a Role in each (default: all)',
    listOf(namespaceName),
  ],
  [
    'watch.namespaceSelector',
    '--watch-namespace-selector <selector>',
    'watch only namespaces with these labels',
    selector,
  ],
  ['watch.labelSelector', '--watch-label-selectors <selector>', 'reconcile only resources with these labels', selector],
  ['hostNetwork', '--host-network', "for a control plane that cannot reach pods' addresses"],
  ['webhook.port', '--webhook-port <port>', 'default: 9443', positiveInteger],
  ['metrics.port', '--metrics-port <port>', 'default: 8443', positiveInteger],
  ['probes.port', '--probes-port <port>', 'default: 8081', positiveInteger],
  [
    'metrics.secure',
    '--metrics-secure [true|false]',
    'over TLS, to callers whom RBAC allows (default: true)',
    parseBoolean,
  ],
  [
    'webhook.pods.excludeNamespaces',
    '--pod-webhook-exclude-namespaces <names>',
    'default: kube-system',
    (text, earlier) => (text ? listOf(namespaceName)(text, earlier) : []),
  ],
  [
    'webhook.pods.namespaceSelector',
    '--pod-webhook-namespace-selector <selector>',
    'inject only in these namespaces',
    selector,
  ],
  ['webhook.pods.objectSelector', '--pod-webhook-object-selector <selector>', 'inject only into these pods', selector],
  ['webhook.pods.timeoutSeconds', '--pod-webhook-timeout <seconds>', 'default: 4', positiveInteger],
  ['monitoring.enabled', '--monitoring', "add monitors and alerts, which need the Prometheus operator's CRDs"],
  ['monitoring.dashboards', '--dashboards', "add dashboards, as ConfigMaps for Grafana's sidecar"],
  ['networkPolicy.enabled', '--network-policy', "admit only the webhooks' and the metrics' port"],
  ['commonLabels', '--labels <key=value>', 'for every object but the CRDs', labels],
  ['serviceAccountName', '--service-account <name>', 'one that exists already', secretName],
]

export function addValueFlags(command: Command, { operators, monitoring }: Program): void {
  const mirrors = operators.some(({ settings }) => 'imageRegistry' in settings.shape)
  for (const [path, flags, description, parse] of VALUE_FLAGS) {
    if ((path === 'imageRegistry' && !mirrors) || (path === 'monitoring.dashboards' && !monitoring)) continue
    const option = new Option(flags, description)
    command.addOption(parse ? option.argParser(parse as (value: string) => unknown) : option)
  }
}

/** A layer of values for each flag that is given. */
export function valuesOfFlags(given: Record<string, unknown>): unknown[] {
  return VALUE_FLAGS.flatMap(([path, flags]) => {
    const value = given[new Option(flags).attributeName()]
    return value === undefined ? [] : [path.split('.').reduceRight((inner, key): unknown => ({ [key]: inner }), value)]
  })
}
