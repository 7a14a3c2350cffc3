import { type Controller, cached } from 'keelson'
import type { Mutation } from 'keelson/advanced'
import { ConfigMap, ControllerRevision, type ObjectMeta, Pod, Secret } from 'keelson/kube'
import { Collector } from '../api/collector.ts'
import { Instrumentation } from '../api/instrumentation.ts'
import { collectorController } from '../collector/controller.ts'
import { INSTRUMENTED_ANNOTATION, instrumentationInjector } from '../instrumentation/instrument.ts'
import { languagesAskedFor } from '../instrumentation/targets.ts'
import { SIDECAR_LABEL } from '../labels.ts'
import type { Settings } from '../settings.ts'
import { annotationsOf, asksFor, SIDECAR_ANNOTATION } from './annotations.ts'
import { OWNED_OWNERS } from './attributes.ts'
import { type Draft, isMirror, UNFINISHED } from './draft.ts'
import { sidecarInjector } from './sidecar.ts'

/** The pod webhook: the sidecar first, then the agents. Either goes ahead when the other cannot. */
export function podInjection(instrumentations: Controller<Instrumentation>, settings: Settings): Mutation<Pod> {
  const sidecars = sidecarInjector(collectorController(settings), settings)
  const agents = instrumentationInjector(instrumentations, settings)
  return {
    kind: Pod,
    reads: [cached(Collector), cached(Instrumentation), ConfigMap, Secret, ControllerRevision, ...OWNED_OWNERS],
    async mutate(pod, context) {
      if (!hasContainers(pod) || isMirror(pod.metadata)) return pod
      return agents.inject(await sidecars.inject(pod, context), context)
    },
    missed: { fieldSelector: UNFINISHED, suspect },
  }
}

/** Validation comes after mutation, so a pod may be anything. */
function hasContainers(pod: Pod): pod is Draft {
  return Boolean(pod.spec?.containers?.length)
}

function suspect(pod: ObjectMeta, namespace: ObjectMeta): string | undefined {
  const annotations = annotationsOf(pod, namespace)
  const lacked = [
    ...(asksFor(annotations(SIDECAR_ANNOTATION)) && !pod.labels?.[SIDECAR_LABEL] ? ['the collector sidecar'] : []),
    ...(pod.annotations?.[INSTRUMENTED_ANNOTATION] ? [] : languagesAskedFor(annotations)).map(
      ({ name }) => `${name} instrumentation`,
    ),
  ]
  return lacked.join(' and ') || undefined
}
