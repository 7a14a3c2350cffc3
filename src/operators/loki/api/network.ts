import { embedded, object } from 'keelson'
import type { LabelSelector } from 'keelson/kube'
import * as z from 'zod'
import { ruleSet } from './parts.ts'

const cidr = z
  .string()
  .refine((text) => z.union([z.cidrv4(), z.cidrv6()]).safeParse(text).success, 'must be a range such as 10.0.0.0/16')

const peer = object({
  namespaceSelector: embedded<LabelSelector>('LabelSelector').describe('Namespaces. {} selects all.'),
  podSelector: embedded<LabelSelector>('LabelSelector').describe("Pods in those namespaces, or in the stack's own."),
  ipBlock: object({
    cidr: cidr.describe('The range.'),
    except: z.array(cidr).optional().describe('Ranges within it to leave out.'),
  }).describe("Addresses, for clients outside the cluster or on a node's network."),
})
  .partial()
  .refine(
    ({ namespaceSelector, podSelector, ipBlock }) => !ipBlock !== !(namespaceSelector ?? podSelector),
    'needs either selectors or an ipBlock',
  )

export const networkPoliciesSchema = object({
  ruleSet: ruleSet.describe(
    "RestrictIngressEgress confines the pods to the traffic that they need, and None makes no policy. Unset, Loki's own ports admit the stack's namespace.",
  ),
  allowFrom: z.array(peer).describe("Who else may reach Loki's HTTP port, as any tenant."),
}).partial()
