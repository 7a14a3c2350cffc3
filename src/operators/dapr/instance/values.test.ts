import { expect, it } from 'vitest'
import { helmValues } from './values.ts'

const injectorOf = (dapr_sidecar_injector) =>
  helmValues({ dapr_sidecar_injector }, false, () => {}).dapr_sidecar_injector

it('pulls a custom sidecar image always, unless a policy is given', () => {
  const image = { name: 'mine' }
  expect([injectorOf({}), injectorOf({ image }), injectorOf({ image, sidecarImagePullPolicy: 'Never' })]).toEqual([
    { runAsNonRoot: true },
    { runAsNonRoot: true, image, sidecarImagePullPolicy: 'Always' },
    { runAsNonRoot: true, image, sidecarImagePullPolicy: 'Never' },
  ])
})

it('leaves the spec alone, and a value of the wrong type for Helm to report', () => {
  const given = { dapr_sentry: { runAsNonRoot: false }, dapr_operator: 'on' }
  expect(helmValues(given, false, () => {})).toMatchObject({ dapr_sentry: { runAsNonRoot: true }, dapr_operator: 'on' })
  expect(given.dapr_sentry.runAsNonRoot).toBe(false)
})
