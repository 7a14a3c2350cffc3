import aws4 from 'aws4'
import { make, Secret } from '../../../src/kube/kinds.ts'
import { NotRun } from '../report.ts'
import { eventually } from '../waiting.ts'

/**
 * Makes a bucket named after the namespace, and there the Secret `bucket` that describes it. It is on the server of
 * `--s3-endpoint`, or else on one in the namespace, which needs the image `s3`.
 */
export async function createBucket(run, ns, toolbox) {
  const { endpoint, credentials } = run.options.s3Endpoint ? givenServer(run.options) : await ownServer(run, ns)
  const { s3Region: region } = run.options
  const send = (method, path) => {
    const { headers } = aws4.sign({ service: 's3', region, method, host: new URL(endpoint).host, path }, credentials)
    return toolbox.fetch(new URL(path, endpoint).href, { method, headers })
  }
  await eventually(() => send('PUT', `/${ns.name}`), { minutes: 2 })
  const stringData = {
    endpoint,
    region,
    bucketnames: ns.name,
    access_key_id: credentials.accessKeyId,
    access_key_secret: credentials.secretAccessKey,
  }
  await ns.create(Secret, make(Secret, { name: 'bucket' }, { stringData }))
  const configure = (user, flags) => weedShell(run, ns, `s3.configure -user=${user} ${flags} -apply`)
  return {
    /** These four need the server in the namespace. A user's key is its name. */
    async grant(user, actions) {
      await configure(user, `-access_key=${user} -secret_key=${user}-secret -actions=${actions}`)
      if (!actions.includes('Write')) await configure(user, '-actions=Write -delete')
    },
    revoke: (user) => configure(user, '-delete'),
    remove: () => weedShell(run, ns, `s3.bucket.delete -name=${ns.name}`),
    useKey: (user) =>
      ns.patch(Secret, 'bucket', { stringData: { access_key_id: user, access_key_secret: `${user}-secret` } }),

    /** The first thousand. */
    async keys() {
      const listing = await send('GET', `/${ns.name}?list-type=2`)
      return [...listing.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key)
    },
  }
}

async function weedShell({ kubectl }, ns, command) {
  await kubectl(
    ['-n', ns.name, 'exec', '-i', 'deployment/s3', '--', 'weed', 'shell', '-master=127.0.0.1:9333'],
    `${command}\n`,
  )
}

function givenServer({ s3Endpoint: endpoint }) {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = process.env
  if (!accessKeyId || !secretAccessKey)
    throw new NotRun('--s3-endpoint needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY')
  return { endpoint, credentials: { accessKeyId, secretAccessKey } }
}

async function ownServer({ images }, ns) {
  const credentials = { accessKeyId: 'e2e', secretAccessKey: 'not-a-secret' }
  await ns.serve('s3', {
    image: images.s3,
    command: [
      'weed',
      'server',
      '-s3',
      '-dir=/data',
      '-ip=127.0.0.1',
      '-ip.bind=0.0.0.0',
      '-master.volumeSizeLimitMB=64',
      '-master.telemetry=false',
      '-volume.max=100',
    ],
    env: [
      { name: 'AWS_ACCESS_KEY_ID', value: credentials.accessKeyId },
      { name: 'AWS_SECRET_ACCESS_KEY', value: credentials.secretAccessKey },
    ],
    port: 8333,
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
    pod: { volumes: [{ name: 'data', emptyDir: {} }] },
  })
  return { endpoint: `http://${ns.host('s3')}:8333`, credentials }
}
