/** Texts that the API server would refuse in a child, so that they are refused before any child changes. */
import { stringMap } from 'keelson'
import * as z from 'zod'

const DOMAIN = '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*'
const WORD = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?'
export const LABEL_KEY = new RegExp(`^((?=[^/]{1,253}/)${DOMAIN}/)?${WORD}$`)
export const LABEL_VALUE = new RegExp(`^(${WORD})?$`)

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
