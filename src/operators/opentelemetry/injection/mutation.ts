import { type Controller, cached } from 'keelson'
import type { Mutation } from 'keelson/advanced'
import { ConfigMap, type ObjectMeta, Pod, Secret } from 'keelson/kube'
import { Collector } from '../api/collector.ts'
import { Instrumentation } from '../api/instrumentation.ts'
import { collectorController } from '../collector/controller.ts'
import { INSTRUMENTED_ANNOTATION, instrument } from '../instrumentation/instrument.ts'
import { languagesAskedFor } from '../instrumentation/targets.ts'
import { SIDECAR_LABEL } from '../labels.ts'
import type { Settings } from '../settings.ts'
import { annotationsOf, asksFor } from './annotations.ts'
import { OWNED_OWNERS } from './attributes.ts'
import type { Draft } from './draft.ts'
import { injectSidecar, SIDECAR_ANNOTATION } from './sidecar.ts'

/** The pod webhook: the sidecar first, then the agents. Either goes ahead when the other cannot. */
export function podInjection(instrumentations: Controller<Instrumentation>, settings: Settings): Mutation<Pod> {
  const collectors = collectorController(settings)
  return {
    kind: Pod,
    reads: [cached(Collector), cached(Instrumentation), ConfigMap, Secret, ...OWNED_OWNERS],
    async mutate(pod, context) {
      if (!hasContainers(pod) || isMirror(pod.metadata)) return pod
      const withSidecar = await injectSidecar(pod, collectors, settings, context)
      return instrument(withSidecar, instrumentations, settings, context)
    },
    missed: { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed', suspect },
  }
}

/** Validation comes after mutation, so a pod may be anything. */
function hasContainers(pod: Pod): pod is Draft {
  return Boolean(pod.spec?.containers?.length)
}

/** It only shows a static pod, which the kubelet runs from a file whatever we do. */
function isMirror({ annotations }: ObjectMeta): boolean {
  return annotations?.['kubernetes.io/config.mirror'] !== undefined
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
