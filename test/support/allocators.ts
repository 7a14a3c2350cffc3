import 'reflect-metadata'
import { KeyObject, webcrypto } from 'node:crypto'
import * as x509 from '@peculiar/x509'
import { renderOffline, withDescendants } from '../../src/inspect/offline.ts'
import { decodeData, encodeData } from '../../src/kube/secrets.ts'
import { parseYaml } from '../../src/kube/yaml.ts'
import { openTelemetry } from '../../src/operators/opentelemetry/operator.ts'
import { formatProblem } from '../../src/runtime/controller/problems.ts'
import { config } from './collectors.ts'

export const JOB = { job_name: 'shelves', static_configs: [{ targets: ['shelf:9100'] }] }
export const DAY = 86_400_000

export function allocator(spec, metadata) {
  return {
    apiVersion: 'opentelemetry.io/v1alpha1',
    kind: 'TargetAllocator',
    metadata: { name: 'pool', ...metadata },
    spec,
  }
}

export function bridge(spec, metadata) {
  return {
    apiVersion: 'opentelemetry.io/v1alpha1',
    kind: 'OpAMPBridge',
    metadata: { name: 'fleet', ...metadata },
    spec: { endpoint: 'wss://opamp.test/v1/opamp', ...spec },
  }
}

/** The spec of a collector that scrapes, with an embedded allocator if its fields are given. */
export function scraping(embedded, prometheus = { config: { scrape_configs: [JOB] } }) {
  return {
    mode: 'statefulset',
    config: config({ receivers: { prometheus } }),
    ...(embedded && { targetAllocator: { enabled: true, ...embedded } }),
  }
}

/** Renders the first object in the namespace `shop`, down to its grandchildren. It can read the others. */
export async function renderFirst(given, settings = {}) {
  const controllers = openTelemetry.controllers(openTelemetry.settings.parse(settings))
  const objects = given.map((object) => ({ ...object, metadata: { namespace: 'shop', ...object.metadata } }))
  const [first] = objects
  const controller = controllers.find((candidate) => candidate.for.kind === first.kind)
  return view(await withDescendants(first, await renderOffline(controller, first, objects), controllers, objects))
}

export function view({ children, warnings, mistakes = [] }) {
  const child = (kind, name) =>
    children.find((object) => object.kind === kind && (!name || object.metadata.name === name))
  return {
    children,
    child,
    names: children.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    pod: (kind = 'Deployment') => child(kind).spec.template,
    file: (name) => parseYaml(children.find(({ data }) => data?.[name]).data[name]),
    secret: (name) => decodeData(child('Secret', name).data),
    warnings: warnings.map(formatProblem),
    mistakes: mistakes.map(formatProblem),
  }
}

/** The Secrets that cert-manager leaves for the Go operator's allocator of this name: RSA keys, and none of its labels. */
export async function certManagerSecrets(name, namespace, now = new Date()) {
  const rsa = {
    name: 'RSASSA-PKCS1-v1_5',
    hash: 'SHA-256',
    modulusLength: 2048,
    publicExponent: new Uint8Array([1, 0, 1]),
  }
  const keys = await webcrypto.subtle.generateKey(rsa, true, ['sign', 'verify'])
  const issuer = `OU=opentelemetry-operator, CN=${name}-ca-cert`
  const sign = async (subject, days, extensions) => {
    const validity = { notBefore: now, notAfter: new Date(now.getTime() + days * DAY) }
    const signing = { publicKey: keys.publicKey, signingKey: keys.privateKey, signingAlgorithm: rsa }
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      issuer,
      extensions,
      ...validity,
      ...signing,
    })
    return `${certificate.toString('pem')}\n`
  }
  const authority = await sign(issuer, 720, [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.SubjectKeyIdentifierExtension('0123456789abcdef'),
  ])
  const hosts = ['', `.${namespace}.svc`, `.${namespace}.svc.cluster.local`].map((domain) => ({
    type: 'dns',
    value: `${name}-targetallocator${domain}`,
  }))
  const leaf = await sign('OU=opentelemetry-operator', 90, [new x509.SubjectAlternativeNameExtension(hosts)])
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs1', format: 'pem' })
  return [
    ['ca-cert', 'self-signed-issuer', authority],
    ['ta-server-cert', 'ca-issuer', leaf],
    ['ta-client-cert', 'ca-issuer', leaf],
  ].map(([suffix, signer, cert]) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: `${name}-${suffix}`, annotations: { 'cert-manager.io/issuer-name': `${name}-${signer}` } },
    type: 'kubernetes.io/tls',
    data: encodeData({ 'ca.crt': authority, 'tls.crt': cert, 'tls.key': key }),
  }))
}
