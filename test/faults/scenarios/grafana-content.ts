import { decodeData } from '../../../src/kube/secrets.ts'
import { grafanaApi } from '../../support/grafana.ts'

const ALERTING = '/api/v1/provisioning'

/** All that a Grafana contains, read with the password in its Secret. Its count of saves is left out. */
export async function grafanaContent({ rig, name: ns }, objects) {
  const instance = objects.find(({ kind }) => kind === 'Grafana')?.metadata.name
  const secrets = objects.filter(({ kind }) => kind === 'Secret')
  const admin = secrets.find(({ metadata }) => metadata.name === `${instance}-admin-credentials`)
  if (!admin) return {}
  const { GF_SECURITY_ADMIN_USER: user, GF_SECURITY_ADMIN_PASSWORD: password } = decodeData(admin.data)
  const address = { origin: rig.grafanas, host: `${instance}-service.${ns}.svc:3000` }
  const { get, dashboard } = grafanaApi({ ...address, user, password })
  const content = {}
  const add = (name, { version: _, ...value }) => {
    content[`in Grafana: ${name}`] = value
  }

  for (const hit of await get('/api/search')) {
    const model = hit.type === 'dash-db' ? (await dashboard(hit.uid)).dashboard : hit
    // A folder that is there only for its content may or may not go in the moment between one item and the next.
    const id = hit.uid.startsWith('keelson-') ? undefined : model.id
    add(`${hit.type} ${hit.uid}`, { ...model, id, folderUid: hit.folderUid, folderId: undefined })
  }
  for (const { uid } of await get('/api/datasources'))
    add(`datasource ${uid}`, await get(`/api/datasources/uid/${uid}`))
  for (const { uid, id, name, folderUid, model } of (await get('/api/library-elements')).result.elements)
    add(`panel ${uid}`, { id, name, folderUid, model })
  for (const rule of await get(`${ALERTING}/alert-rules`)) add(`rule ${rule.uid}`, rule)
  const receivers = await get(`${ALERTING}/contact-points`)
  add('receivers', receivers.map(({ name, type, settings }) => JSON.stringify([name, type, settings])).sort())
  add('policy', await get(`${ALERTING}/policies`))
  for (const { id, name, role } of (await get('/api/serviceaccounts/search')).serviceAccounts) {
    const tokens = await get(`/api/serviceaccounts/${id}/tokens`)
    add(`account ${name}`, { id, role, tokens: Object.fromEntries(tokens.map(({ name, id }) => [name, { id }])) })
  }
  for (const { metadata, data } of secrets.filter(({ data }) => data?.token)) {
    const authorization = `Bearer ${decodeData(data).token}`
    add(
      `token ${metadata.name}`,
      await grafanaApi(address).call('GET', '/api/login/ping', undefined, { authorization }),
    )
  }
  return content
}
