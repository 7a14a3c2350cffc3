import { once } from 'node:events'
import https from 'node:https'
import { text } from 'node:stream/consumers'
import getPort from 'get-port'
import { Secret } from '../../../src/kube/kinds.ts'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { createCa, issueCertificate } from '../../../src/runtime/certificates/pki.ts'
import { admissionPath, CONVERSION_PATH } from '../../../src/runtime/webhooks/paths.ts'
import { collector, FULL_SPEC } from '../../support/collectors.ts'
import { MIB } from './cap.ts'
import { filled, tryOperator } from './trial.ts'

/** Sends a review as the API server would. No webhook is registered, so the other runs meet none. */
function webhookLimit({ name, path, mebibytes, review, accepted }) {
  return {
    name,
    async attempt(rig, isOver) {
      const port = await getPort({ host: '127.0.0.1' })
      const authority = await createCa({ commonName: 'limits', days: 1 })
      const { cert, key } = await issueCertificate(authority, { commonName: 'limits', hosts: ['127.0.0.1'], days: 1 })
      const prepare = async ({ ns }) => {
        await ns.create(Secret, {
          metadata: { name: 'keelson-webhooks' },
          stringData: { 'tls.crt': cert, 'tls.key': key },
        })
        return [`--webhook-bind-address=127.0.0.1:${port}`]
      }
      const send = async (body) => {
        const request = https.request({ host: '127.0.0.1', port, path, method: 'POST', ca: authority.cert })
        const [response] = await once(request.on('error', () => {}).end(body), 'response')
        return `${response.statusCode} ${await text(response)}`
      }
      return tryOperator(rig, { operators: ['opentelemetry'], kinds: () => [], prepare }, async (run) => {
        await run.until('the webhooks', () => run.operator.hasSaid('serving webhooks'))
        const answer = await send(filled(mebibytes * MIB + Number(isOver), review(run.name)))
        const expected = isOver ? `413 the request is larger than the limit of ${mebibytes} MiB` : accepted
        if (!answer.includes(expected)) run.complain(`expected ${expected}, found ${answer.slice(0, 300)}`)
      })
    },
  }
}

/** The JSON of `value` around its list `['HERE']`, for `filled`. */
function around(value, item) {
  const [head, tail] = JSON.stringify(value).split('"HERE"')
  return { head, tail, piece: (index) => `${index ? ',' : ''}${JSON.stringify(item(index))}` }
}

export const WEBHOOK_LIMITS = [
  webhookLimit({
    name: 'admission-request',
    path: admissionPath('validate', Collector),
    mebibytes: 7,
    accepted: '"allowed":true',
    review(namespace) {
      const object = collector({ env: ['HERE'] }, { namespace })
      const request = { uid: '1', operation: 'CREATE', namespace, userInfo: { username: 'admin' }, object }
      return around({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }, (index) => ({
        name: `SETTING_${index}`,
        value: 'on',
      }))
    },
  }),
  webhookLimit({
    name: 'conversion-request',
    path: CONVERSION_PATH,
    mebibytes: 64,
    accepted: '"status":"Success"',
    review(namespace) {
      const request = { uid: '1', desiredAPIVersion: 'opentelemetry.io/v1alpha1', objects: ['HERE'] }
      // As stored, with kubectl's copy of itself.
      const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(collector(FULL_SPEC)) }
      return around({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', request }, (index) =>
        collector(FULL_SPEC, { namespace, name: `c${index}`, annotations }),
      )
    },
  }),
]
