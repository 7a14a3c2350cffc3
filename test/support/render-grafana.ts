import { ConfigMap, Secret } from '../../src/kube/kinds.ts'
import { isKind } from '../../src/kube/objects.ts'
import { CHILD_KINDS } from '../../src/operators/grafana/instance/children.ts'
import { formatProblem } from '../../src/runtime/controller/problems.ts'
import { renderResource } from '../../src/runtime/render/render.ts'
import { readResource, validateResource } from '../../src/runtime/render/validate.ts'

/** One reconcile of a controller's `validate` and `render`, in a cluster that contains `live` and lacks the kinds in `absent`. */
export async function renderIn(hooks, stored, { live = [], absent = ['Route'] } = {}) {
  const controller = { owns: CHILD_KINDS, reads: [Secret, ConfigMap], ...hooks }
  const list = async (kind) => live.filter((object) => isKind(kind, object))
  const get = async (kind, { name }) => (await list(kind)).find(({ metadata }) => metadata.name === name)
  const unavailable = ({ kind }) => (absent.includes(kind) ? { cause: 'absent', message: `no ${kind}` } : undefined)
  const world = { now: new Date(), source: 'reconcile', get, list, current: get, unavailable, children: live }
  const problems = []
  const resource = readResource(controller, stored)
  validateResource(controller, resource, { now: world.now, warnings: problems })
  const plan = await renderResource(controller, resource, world, problems)
  const { apiVersion, kind, metadata } = stored
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: 'owner', controller: true }]
  const children = plan.children.map(({ object }) => ({ ...object, metadata: { ...object.metadata, ownerReferences } }))
  const child = (name) => children.find((object) => object.metadata.name === name)
  const deployment = children.find((object) => object.kind === 'Deployment')
  const pod = deployment?.spec.template.spec
  const container = pod?.containers.find(({ name }) => name === 'grafana')
  return {
    resource,
    children,
    child,
    deployment,
    pod,
    container,
    kept: plan.kept,
    warnings: problems.map(formatProblem),
  }
}
