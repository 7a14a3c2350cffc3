import type { ReadContext } from 'keelson'
import type { SourceSpec } from '../../api/sources.ts'
import { readSecretKey } from '../../values.ts'
import { download } from '../download.ts'
import { fingerprint, type Remote } from '../remote.ts'
import { decodeFile } from '../text.ts'
import { findInLayer, samePath } from './layer.ts'
import { loginFor, PULL_SECRET } from './pull-secret.ts'
import { parseReference } from './reference.ts'
import { type Descriptor, Registry } from './registry.ts'

const TITLE = 'org.opencontainers.image.title'

export async function ociSource(oci: NonNullable<SourceSpec['oci']>, context: ReadContext): Promise<Remote> {
  const reference = parseReference(oci.reference, oci.insecurePlainHTTP)
  const { pullSecretRef } = oci
  const config =
    pullSecretRef && (await readSecretKey({ ...pullSecretRef, key: '.dockerconfigjson' }, PULL_SECRET, context))
  const login = config && loginFor(reference, config)
  const url = `oci://${oci.reference}#${oci.path}`
  return {
    url,
    host: reference.origin.host,
    path: ['spec', 'oci'],
    key: [url, reference.origin.protocol, fingerprint(config)],
    floating: !reference.pinned,
    fetch: (signal, onAnswer) =>
      download(
        signal,
        async (get) => {
          const registry = new Registry(get, reference, login)
          const file = await findFile(registry, await layersOf(registry, reference.version), oci.path)
          if (!file) throw new Error(`${oci.reference} has no file ${oci.path}`)
          return decodeFile(file)
        },
        { onAnswer },
      ),
  }
}

async function layersOf(registry: Registry, version: string): Promise<Descriptor[]> {
  const top = await registry.manifest(version)
  // A model is the same on every platform. Build attestations are listed under the system "unknown".
  const image = top.manifests?.find(({ platform }) => platform?.os !== 'unknown')
  return (image ? await registry.manifest(image.digest) : top).layers ?? []
}

/** An artifact has a layer for each file, titled with its name. An image has archives, of which the later ones win. */
async function findFile(registry: Registry, layers: Descriptor[], path: string): Promise<Buffer | undefined> {
  const titled = layers.findLast(({ annotations }) => annotations?.[TITLE] && samePath(annotations[TITLE], path))
  if (titled) return registry.blob(titled)
  for (const layer of layers.toReversed()) {
    if (layer.mediaType.endsWith('zstd')) throw new Error(`the layer ${layer.digest} uses zstd. Only gzip is supported`)
    const file = await findInLayer(await registry.blob(layer), layer.digest, path)
    if (file) return file
  }
  return undefined
}
