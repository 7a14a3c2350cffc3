/** Texts that the API server would refuse in a child, so that they are refused before any child changes. */

import { stringMap } from 'keelson'
import { LABEL_KEY, LABEL_VALUE } from 'keelson/kube'
import * as z from 'zod'

const DOMAIN = '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*'

export const dnsName = z
  .string()
  .max(253)
  .regex(new RegExp(`^${DOMAIN}$`), 'must have only lower-case letters, digits, - and .')

export const annotationMap = stringMap.superRefine((map, context) => {
  for (const key of Object.keys(map).filter((one) => !LABEL_KEY.test(one)))
    context.addIssue({ code: 'custom', path: [key], message: 'must be a key such as team or example.com/team' })
})

export const labelMap = annotationMap.superRefine((map, context) => {
  for (const [key] of Object.entries(map).filter(([, value]) => !LABEL_VALUE.test(value)))
    context.addIssue({ code: 'custom', path: [key], message: 'must be at most 63 letters, digits, -, _ and .' })
})
