// Records what a release stores for resources.yaml. docs/contributing.md says how to run it.
import { writeFileSync } from 'node:fs'
import { Client } from '../../src/kube/client.ts'
import { kubeconfigConnection } from '../../src/kube/kubeconfig.ts'
import { storedIn } from '../support/stored.ts'

const [kubeconfig, version] = process.argv.slice(2)
const client = new Client(await kubeconfigConnection([kubeconfig]))
const lines = (await storedIn({ client }, 'shop')).map((object) => JSON.stringify(object))
writeFileSync(new URL(`format-${version}.generated.json`, import.meta.url), `[\n${lines.join(',\n')}\n]\n`)
await client.close()
