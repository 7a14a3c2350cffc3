import { expect } from 'vitest'
import { Deployment, Secret } from '../../../src/kube/kinds.ts'
import { decodeData } from '../../../src/kube/secrets.ts'
import { Grafana } from '../../../src/operators/grafana/api/grafana.ts'
import { launch } from '../../support/process.ts'
import { resource } from '../pods.ts'
import { eventually } from '../waiting.ts'

export default {
  shows: 'a Grafana that Keelson deploys passes the contract tests, which otherwise meet only the stand-in',
  images: ['grafana'],

  async run(run) {
    const { ns, images, step } = run

    step('starting Grafana')
    await ns.apply(resource(Grafana, 'main', { version: images.grafana }))
    await ns.rolledOut(Deployment, 'main-deployment')
    await ns.settled(Grafana, 'main')
    const login = decodeData((await ns.get(Secret, 'main-admin-credentials')).data)

    const forward = run.launchKubectl([
      '-n',
      ns.name,
      'port-forward',
      '--address=127.0.0.1',
      'service/main-service',
      ':3000',
    ])
    run.defer(async () => forward.child.kill())
    const [address] = await eventually(() => {
      expect(forward.stdout, forward.stderr).toContain('Forwarding from')
      return /127\.0\.0\.1:\d+/.exec(forward.stdout)
    })
    const url = Object.assign(new URL(`http://${address}`), {
      username: login.GF_SECURITY_ADMIN_USER,
      password: login.GF_SECURITY_ADMIN_PASSWORD,
    })

    step('running the contract tests')
    const tests = ['node_modules/vitest/vitest.mjs', 'run', '--project=cluster', 'test/grafana-contract.test.ts']
    const env = { ...process.env, GRAFANA_URL: url.href, NO_COLOR: '1' }
    const { code, stdout, stderr } = await launch(process.execPath, tests, { env }).ended
    if (code !== 0) throw new Error(`the contract tests failed:\n${stdout}${stderr}`)
    run.note(/Tests +(.*)/.exec(stdout)[1])
  },
}
