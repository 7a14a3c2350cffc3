import { CustomResourceDefinition } from '../../../src/kube/kinds.ts'
import { describe } from '../../../src/kube/objects.ts'
import { crdName } from '../../../src/runtime/api/crd.ts'
import { union } from '../../../src/runtime/apply/field-ownership.ts'
import { BYSTANDER } from '../state.ts'
import { isResource } from '../steps.ts'

/** What a deletion may not take. In its own scenario the Grafana `main` stays, and only its content is deleted. */
const OUTLIVES = new RegExp(`^PersistentVolumeClaim |${BYSTANDER}|main-admin-credentials|theirs|by-hand`)
const ofDeleted = (path) => !OUTLIVES.test(path)

/** Runs `disturb` once all exists, and waits until all is as it was before the next step begins. */
const beforeUpdate = (run, disturb, mayChange) => async (step, pass) => {
  if (step.name === 'update') {
    await disturb()
    await run.recover(mayChange)
  }
  await pass()
}

async function untilGone(run, objects) {
  for (const object of objects) await run.until(`${describe(object)} to go`, async () => !(await run.live(object)))
}

/** The operator hears of neither, and finds another UID under the same name and generation when it lists again. */
export const recreated = {
  name: 'delete-and-recreate',
  start(run, tally) {
    const deaf = new Set()
    let resources = []
    const isOfResources = ({ path }) => resources.some((object) => path.endsWith(`/${run.kindOf(object).plural}`))
    const disturb = async () => {
      resources = run.wanted.filter(run.scenario.isContent ?? isResource)
      for (const object of resources) await run.remove(object)
      await untilGone(run, resources)
      for (const object of resources) await run.apply(object)
      await run.until('a deletion to be kept from the operator', () => deaf.size > 0)
      resources = []
      for (const watch of deaf) watch.expire()
      tally.strikes += deaf.size
      await run.scenario.afterDeletion?.(run)
    }
    return {
      event(line, watch, pass) {
        if (line.startsWith('{"type":"DELETED"') && isOfResources(watch)) deaf.add(watch)
        // A finalizer needs the others.
        if (!deaf.has(watch) || line.startsWith('{"type":"MODIFIED"')) pass()
      },
      step: beforeUpdate(run, disturb, ofDeleted),
    }
  },
}

/** As from a backup: each resource has a new UID and no status, and its children are there without an owner. */
export const restored = restore('restore-from-backup', () => undefined)

/** Most backups leave `managedFields` out, so the tool that restores a child owns all its fields. The updates then remove some. */
export const restoredByTool = restore('restore-without-field-owners', ({ apiVersion, metadata }) => {
  const entries = metadata.managedFields.filter(({ subresource }) => subresource !== 'status')
  const fieldsV1 = entries.reduce((all, entry) => union(all, entry.fieldsV1), {})
  return [{ manager: 'velero', operation: 'Update', apiVersion, fieldsType: 'FieldsV1', fieldsV1 }]
})

function restore(name, managedFieldsOf) {
  function start(run, tally) {
    const disturb = async () => {
      await run.operator.kill()
      const resources = await Promise.all(run.wanted.filter(isResource).map((object) => run.live(object)))
      const isChild = ({ metadata }) =>
        resources.some((owner) => owner.metadata.uid === metadata.ownerReferences?.[0].uid)
      for (const child of (await run.objects()).filter(isChild))
        await run.client.patch(run.kindOf(child), child.metadata, {
          metadata: { ownerReferences: null, managedFields: managedFieldsOf(child) },
        })
      for (const live of resources) await run.dropFinalizers(live)
      for (const object of run.wanted.filter(isResource)) {
        await run.remove(object)
        await untilGone(run, [object])
        await run.apply(object)
        tally.strikes++
      }
      await run.start()
    }
    const isResourceUid = (path) =>
      run.wanted.some((object) => isResource(object) && path === `${describe(object)}.uid`)
    // The hashes cover UIDs.
    return { step: beforeUpdate(run, disturb, (path) => isResourceUid(path) || /[./]hash$/.test(path)) }
  }
  return { name, start }
}

/** It takes the kind's objects with it, in every namespace. The user applies theirs again. */
export const crdRemoved = {
  name: 'crd-removed-and-restored',
  together: true,
  start(run, tally) {
    const { client, rig, scenario } = run
    const disturb = async () => {
      await run.meet(async (runs) => {
        const kinds = new Map(runs.flatMap((each) => each.scenario.removable).map((kind) => [crdName(kind), kind]))
        await Promise.all([...kinds.values()].map(cycle))
      })
      tally.strikes += scenario.removable.length
      for (const object of run.wanted) if (!(await run.live(object))) await run.apply(object)
      await scenario.afterDeletion?.(run)
    }
    const cycle = async (kind) => {
      const find = () => client.get(CustomResourceDefinition, { name: crdName(kind) })
      const { apiVersion, metadata, spec } = await find()
      await client.delete(CustomResourceDefinition, { metadata })
      await run.until(`the CRD of ${kind.kind} to go`, async () => !(await find()))
      const { name, annotations } = metadata
      const again = { apiVersion, kind: CustomResourceDefinition.kind, metadata: { name, annotations }, spec }
      await rig.cluster.installCrd(again, kind)
    }
    return { step: beforeUpdate(run, disturb, ofDeleted) }
  },
}
