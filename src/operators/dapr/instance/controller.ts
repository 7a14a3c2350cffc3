import { type Controller, defineController, type ReadContext } from 'keelson'
import { viewed } from 'keelson/advanced'
import { APIService, Secret } from 'keelson/kube'
import { DaprInstance, INSTANCE_NAME } from '../api/kinds.ts'
import type { Settings } from '../settings.ts'
import { DEFAULT_REPO_NAME, resolveChart } from './chart.ts'
import { chartChildren, releaseLabels, STATEFUL_KINDS } from './children.ts'
import { renderRelease } from './rendering.ts'
import { byWorkloads, failed } from './status.ts'
import { validateChart, validateRelease } from './validation.ts'
import { helmValues } from './values.ts'

const OPENSHIFT_API = 'v1.route.openshift.io'

/** There is one APIService for each group version that the cluster serves, a CRD's too. */
async function servedApis({ list }: ReadContext): Promise<string[]> {
  return (await list(APIService)).map(({ metadata }) => metadata.name)
}

export function instanceController(settings: Settings): Controller {
  const namespace = settings.daprNamespace
  return defineController({
    for: DaprInstance,
    owns: STATEFUL_KINDS,
    reads: [Secret, viewed(APIService, () => undefined)],

    validate(instance, context) {
      validateRelease(instance, { name: INSTANCE_NAME, namespace }, context)
      if (instance.spec.chart) validateChart(instance.spec.chart, context)
    },

    async render(instance, context) {
      const { spec, status } = instance
      const apis = await servedApis(context)
      const chart = await resolveChart(instance, settings, context)
      const values = helmValues(spec.values, apis.includes(OPENSHIFT_API), context.warn)
      const release = { name: INSTANCE_NAME, namespace, chart, values }
      const rendering = await renderRelease(release, apis, context)
      context.record({
        // The Go operator's CRD requires a phase in every status.
        phase: status?.phase ?? 'InProgress',
        chart: {
          repo: spec.chart?.repo ?? DEFAULT_REPO_NAME,
          name: spec.chart?.name ?? chart.name,
          version: chart.version,
        },
      })
      return chartChildren(instance, release, rendering, context)
    },

    async status({ status }, { children, error }, context) {
      const chart = status?.chart
      if (error) return { chart, ...failed(error) }
      const where = (await servedApis(context)).includes(OPENSHIFT_API) ? ', for OpenShift' : ''
      return { chart, ...byWorkloads(`Applied chart ${chart?.name} ${chart?.version}${where}`, children) }
    },

    finalizer: 'instance.operator.dapr.io/finalizer',
    ownsAnyKind: true,
    // Values are free-form, so often only the API server can tell that one is bad.
    triesFirst: true,
    admission: { validates: false },
    takeover: { adopts: releaseLabels },
  })
}
