import type { Client, WriteOptions } from '../../kube/client.ts'
import { ApiError } from '../../kube/errors.ts'
import { Namespace } from '../../kube/kinds.ts'
import { parseJson, toJson } from '../../kube/large-integers.ts'
import { mergePatched, mergePatchTo } from '../../kube/merge-patch.ts'
import { isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import { withEncodedData } from '../../kube/secrets.ts'
import { type CustomKind, convert, type Resource } from '../../runtime/api/kind.ts'
import { LAST_APPLIED } from '../../runtime/cache/store.ts'
import type { DryRunClient } from './dry-run-client.ts'

export interface ApplyStyle {
  /** For objects that name none. */
  namespace: string
  /** Without this, the apply is kubectl's usual one. */
  serverSide?: { fieldManager: string; force: boolean }
}

export interface Applying extends ApplyStyle {
  server: Client
  client: DryRunClient
  /** Their objects are kept in the current version, whichever one a file has. */
  kinds: CustomKind[]
}

/**
 * Puts what `kubectl apply` would make of an object into the overlay.
 *
 * @throws ApiError if it would be refused
 */
export async function applyAsKubectl(given: KubeObject, applying: Applying): Promise<KubeObject> {
  const { server, client, kinds } = applying
  const kind = client.newKind(given) ?? (await server.discover(given))
  if (!kind) throw new ApiError(404, { message: `the cluster does not serve ${given.kind} (${given.apiVersion})` })
  const namespace = kind.namespaced ? given.metadata.namespace || applying.namespace : undefined
  const object = { ...given, metadata: { ...given.metadata, namespace } }
  const live = await server.get(kind, object.metadata)
  if (!live && namespace) await requireNamespace(namespace, client)

  const result = await write(kind, object, live, applying)
  const ours = kinds.find((candidate) => isKind(candidate, given))
  if (!ours) return client.put(kind, result, live)
  const current = (resource: KubeObject): Resource => convert(ours, resource as Resource, ours.apiVersion)
  return client.put(ours, current(result), live && (await server.get(ours, object.metadata)))
}

function write(
  kind: Kind,
  object: KubeObject,
  live: KubeObject | undefined,
  { server, client, serverSide }: Applying,
): Promise<KubeObject> {
  const options: WriteOptions = { dryRun: true, strict: true, fieldManager: 'kubectl-client-side-apply', ...serverSide }
  // kubectl's own annotation counts towards the server's limit on them all.
  const annotations = { ...object.metadata.annotations, [LAST_APPLIED]: toJson(object) }
  const stated = { ...object, metadata: { ...object.metadata, annotations } }
  const patch = mergePatchTo(stated, parseJson(live?.metadata.annotations?.[LAST_APPLIED] || '{}')) as object
  const request = (): Promise<KubeObject> => {
    if (serverSide) return server.apply(kind, object, options)
    return live ? server.patch(kind, object.metadata, patch, options) : server.create(kind, stated, options)
  }
  return client.tried(kind, request(), () => withEncodedData(mergePatched(live ?? object, patch)))
}

async function requireNamespace(name: string, client: DryRunClient): Promise<void> {
  // Whoever may not read it will hear from the dry run.
  if (await client.get(Namespace, { name }).catch(() => true)) return
  throw new ApiError(404, { message: `there is no namespace ${name}` })
}
