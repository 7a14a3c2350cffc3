import { InvalidInput } from 'keelson'
import { dig, groupOf, type JsonObject, plain, type StringMap, sameJson, valueAt, versionOf } from 'keelson/kube'
import { GrafanaManifest } from '../../api/manifest.ts'
import { path, unless } from '../../client/client.ts'
import { applyPatches } from '../../jq/patch.ts'
import { readValue, type Value } from '../../values.ts'
import { defineContent } from '../controller.ts'
import type { InstanceInBrief, Site } from '../type.ts'
import { alike, pick } from './compare.ts'
import { parseFieldPath } from './field-path.ts'

type Template = GrafanaManifest['spec']['template']

interface WantedManifest {
  template: Template
  scripts: string[]
  env: StringMap
  /** By variable, the path of a field of the instance. */
  instanceFields: StringMap
}

export const manifest = defineContent({
  for: GrafanaManifest,
  condition: 'ManifestSynchronized',
  list: 'manifests',

  validate({ spec: { template } }, { reject }) {
    if (!/^[^/]+\/[^/]+$/.test(template.apiVersion))
      reject(['spec', 'template', 'apiVersion'], 'must be a group and a version, such as playlist.grafana.app/v0alpha1')
  },

  async declare({ spec: { template, patch } }, context) {
    const wanted: WantedManifest = { template, scripts: patch?.scripts ?? [], env: {}, instanceFields: {} }
    const secrets: Value[] = []
    for (const [index, { name, valueFrom }] of (patch?.env ?? []).entries()) {
      const { grafanaRef, ...source } = valueFrom
      if (grafanaRef?.apiVersion && !/(^|\/)v1(beta1)?$/.test(grafanaRef.apiVersion))
        context.warn(
          ['spec', 'patch', 'env', index, 'valueFrom', 'grafanaRef', 'apiVersion'],
          'has no effect: the path is always one in a Grafana of v1beta1',
        )
      if (grafanaRef) wanted.instanceFields[name] = grafanaRef.fieldPath
      const value = !grafanaRef && (await readValue(source, ['spec', 'patch', 'env', index, 'valueFrom'], context))
      if (value) wanted.env[name] = value.bytes.toString()
      if (value && source.secretKeyRef) secrets.push(value)
    }
    return { wanted, secrets }
  },

  dependsOn: (wanted, instance) => [fieldsOf(instance, wanted), instance.tenantNamespace],

  identify: ({ template }, { instance }) => identityOf(template, instance),

  /** The Go operator lists the resource's UID, and goes by the template. */
  recognize: (listed, { resource, instance }) =>
    listed.map((identity) => (identity.includes('/') ? identity : identityOf(resource.spec.template, instance))),

  async place(identity, wanted, site) {
    const { api } = site
    const object = await patched(wanted, site)
    const collection = await collectionOf(identity, site)
    if (!collection) throw new Error(`Grafana does not serve ${wanted.template.kind} (${wanted.template.apiVersion})`)
    const address = collection + path`/${wanted.template.metadata.name}`
    let resourceVersion: unknown
    await site.converge<JsonObject>({
      // Beside metadata and spec, an object may have values that are only ever written.
      sealed: Object.keys(object).some((field) => !['apiVersion', 'kind', 'metadata', 'spec'].includes(field)),
      async read() {
        const live = await api.find<JsonObject>(address)
        resourceVersion = dig(live, 'metadata', 'resourceVersion')
        return live && declaredPart(live, object)
      },
      matches: (live) =>
        alike(live.spec, object.spec) && ['labels', 'annotations'].every((field) => hasAll(live, object, field)),
      write(live) {
        const metadata = { ...(object.metadata as JsonObject), resourceVersion }
        return live ? api.write('PUT', address, { ...object, metadata }) : api.write('POST', collection, object)
      },
    })
  },

  async remove(identity, site) {
    const collection = await collectionOf(identity, site)
    const name = identity.split('/').slice(3).join('/')
    // A namespace that Grafana does not have answers 403, and so cannot contain the object.
    if (collection) await site.api.delete(collection + path`/${name}`).catch(unless(403))
  },
})

/** It has no version, since the same object can be reached under several. */
function identityOf({ apiVersion, kind, metadata }: Template, { tenantNamespace }: InstanceInBrief): string {
  return [groupOf({ apiVersion }), kind, metadata.namespace || tenantNamespace, metadata.name].join('/')
}

async function collectionOf(identity: string, { api, resource }: Site<GrafanaManifest>): Promise<string | undefined> {
  const [group = '', kind, namespace = ''] = identity.split('/')
  const base = path`/apis/${group}/${versionOf(resource.spec.template)}`
  const served = await api.find<{ resources?: { name: string; kind: string }[] }>(base)
  const found = served?.resources?.find((candidate) => candidate.kind === kind && !candidate.name.includes('/'))
  return found && base + path`/namespaces/${namespace}/${found.name}`
}

function fieldsOf({ stored }: InstanceInBrief, { instanceFields }: WantedManifest): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(instanceFields).map(([name, text]) => [name, valueAt(stored, parseFieldPath(text) ?? [''])]),
  )
}

async function patched(wanted: WantedManifest, { instance, resource, signal, warn }: Site): Promise<JsonObject> {
  const { template, scripts, instanceFields } = wanted
  const original = plain(template) as JsonObject
  if (scripts.length === 0) return original
  const env = { ...wanted.env }
  for (const [name, value] of Object.entries(fieldsOf(instance, wanted))) {
    const fail = (message: string): InvalidInput =>
      new InvalidInput('InvalidPatch', { path: ['spec', 'patch', 'env'], message })
    if (value === undefined || typeof value === 'object')
      throw fail(`the instance has no text or number at ${instanceFields[name]}`)
    if (
      instance.stored.metadata.namespace !== resource.metadata.namespace &&
      isConfidential(instanceFields[name] ?? '')
    )
      throw fail(
        `${instanceFields[name]} may contain a credential, and cannot be read from an instance in another namespace`,
      )
    env[name] = String(value)
  }
  const result = await applyPatches(original, scripts, env, signal)
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = template
  const restored = plain({
    ...result,
    apiVersion,
    kind,
    metadata: { ...(result.metadata as JsonObject), name, namespace },
  }) as JsonObject
  if (!sameJson(restored, result))
    warn(
      ['spec', 'patch', 'scripts'],
      'cannot change apiVersion, kind, name or namespace, and those are kept',
      'ProhibitedPatchDetected',
    )
  return restored
}

/** Nearly any setting of Grafana's may contain a password, if only inside a URL. */
function isConfidential(fieldPath: string): boolean {
  const field = parseFieldPath(fieldPath)?.join('.') ?? ''
  return !/^(metadata\.|status\.|spec\.(version|external\.tenantNamespace|config\.server\.(root_url|domain))$)/.test(
    field,
  )
}

/** Grafana's own controllers keep writing an object's status, which is no sign that somebody has edited it. */
function declaredPart({ status: _, metadata, ...live }: JsonObject, wanted: JsonObject): JsonObject {
  const declared = (field: string): JsonObject =>
    pick(dig(metadata, field) ?? {}, Object.keys(dig(wanted, 'metadata', field) ?? {})) as JsonObject
  return { ...live, metadata: { labels: declared('labels'), annotations: declared('annotations') } }
}

/** Grafana adds labels and annotations of its own. */
function hasAll(live: JsonObject, wanted: JsonObject, field: string): boolean {
  return Object.entries(dig(wanted, 'metadata', field) ?? {}).every(
    ([key, value]) => dig(live, 'metadata', field, key) === value,
  )
}
