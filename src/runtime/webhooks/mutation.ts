import type { IValidatingWebhook, IWebhookClientConfig } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import { messageOf } from '../../kube/errors.ts'
import { plain } from '../../kube/json.ts'
import { controllerOf, groupOf, type KubeObject, type ObjectMeta, versionOf } from '../../kube/objects.ts'
import type { Controller } from '../controller/controller.ts'
import type { Mutation } from '../controller/mutation.ts'
import type { Logger } from '../log.ts'
import { covers } from '../scope.ts'
import type { EventRecorder } from '../status/events.ts'
import { headerSafe, patchBetween } from './answers.ts'
import type { MutationReads } from './mutation-reads.ts'
import { admissionPath, atPath } from './paths.ts'
import type { Route } from './server.ts'

export interface MutationServices {
  reads: MutationReads
  events: EventRecorder
  log: Logger
}

export function mutationsOf(controllers: Controller[]): Mutation[] {
  return controllers.flatMap(({ admission }) => admission?.mutates ?? [])
}

interface MutationRequest {
  namespace: string
  dryRun?: boolean
  object: KubeObject | null
}

export interface Rehearsal {
  mutated: KubeObject
  warnings: { message: string; reason: string }[]
}

/** Room for the reads and their deadline. A hung operator delays each creation by this much. */
const TIMEOUT_SECONDS = 4

export const SYSTEM_NAMESPACE = 'kube-system'

/** Not a selector, since AKS edits those, and Helm 4 then refuses to upgrade over a field that it has set too. */
export function excluding(namespaces: string[]): IValidatingWebhook['matchConditions'] {
  return [{ name: 'namespaces', expression: `!(request.namespace in ${JSON.stringify(namespaces)})` }]
}

/** @param operatorNamespace is left out, so that the operator's own pods never wait for it */
export function mutationWebhook(
  { kind }: Mutation,
  target: IWebhookClientConfig,
  operatorNamespace: string,
): IValidatingWebhook {
  return {
    name: `mutate.${kind.plural}.keelson.dev`,
    clientConfig: atPath(target, admissionPath('mutate', kind)),
    rules: [
      { apiGroups: [groupOf(kind)], apiVersions: [versionOf(kind)], resources: [kind.plural], operations: ['CREATE'] },
    ],
    matchConditions: excluding([operatorNamespace, SYSTEM_NAMESPACE]),
    failurePolicy: 'Ignore',
    sideEffects: 'NoneOnDryRun',
    timeoutSeconds: TIMEOUT_SECONDS,
    admissionReviewVersions: ['v1'],
  }
}

export function mutationRoute(mutation: Mutation, { reads, events, log }: MutationServices): [string, Route] {
  reads.warm(mutation.reads)
  const answer = async ({ object, namespace, dryRun }: MutationRequest): Promise<object> => {
    if (!object || !covers(reads.scope, namespace)) return { allowed: true }
    const { mutated, warnings } = await rehearse(mutation, object, namespace, reads)
    const subject = eventSubject(object, namespace)
    for (const warning of dryRun ? [] : warnings) {
      log.warn({ kind: subject.kind, ...subject.metadata, problem: warning.message }, 'mutation needs attention')
      events.record(subject, { type: 'Warning', ...warning })
    }
    return {
      allowed: true,
      ...(mutated !== object && patchBetween(object, plain(mutated))),
      warnings: warnings.map(({ message }) => headerSafe(message)),
    }
  }
  return [admissionPath('mutate', mutation.kind), { reviews: 'AdmissionReview', answer }]
}

/** Runs `mutate` with no side effect. It never throws: a failure leaves the object as it is, with a warning. */
export async function rehearse(
  mutation: Mutation,
  object: KubeObject,
  namespace: string,
  reads: MutationReads,
): Promise<Rehearsal> {
  const warnings: Rehearsal['warnings'] = []
  const warn = (message: string, reason: string): void => void warnings.push({ message, reason })
  try {
    const context = { ...(await reads.open(mutation.reads, namespace)), warn }
    return { mutated: await mutation.mutate(object, context), warnings }
  } catch (error) {
    warn(`the operator left this ${object.kind} as it is: ${messageOf(error)}`, 'MutationFailed')
    return { mutated: object, warnings }
  }
}

/** The object's controller, if it has one: a replica has no name at admission, and its siblings share its troubles. */
export function eventSubject(object: KubeObject, namespace: string): KubeObject {
  const { name = object.metadata.generateName ?? '', uid } = object.metadata as Partial<ObjectMeta>
  const subject = controllerOf(object) ?? { ...object, name, uid }
  return {
    apiVersion: subject.apiVersion,
    kind: subject.kind,
    metadata: { namespace, name: subject.name, uid: subject.uid },
  }
}
