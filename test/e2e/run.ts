import { messageOf } from '../../src/kube/errors.ts'
import { saveEvidence } from './evidence.ts'
import { installKeelson } from './keelson.ts'
import { NotRun } from './report.ts'

/**
 * A scenario has `shows`, the names of the `images` that it runs, optionally the `keelson` that it wants (`operators`,
 * `gates`, `replicas`), and `run`. That gets the rig with these additions:
 *
 *   ns          a fresh namespace
 *   namespace   makes another
 *   keelson     the installation
 *   note        adds a figure to the result
 *   step        says what is being done, which a failure repeats
 *   defer       undoes something outside its namespaces afterwards
 */
export async function runScenario(rig, scenario) {
  const startedAt = performance.now()
  const result = { name: scenario.name, outcome: 'passed', notes: [] }
  const [namespaces, deferred] = [[], []]
  let doing = 'setting up'
  const run = {
    ...rig,
    note: (text) => result.notes.push(text),
    defer: (undo) => deferred.unshift(undo),
    step(text) {
      doing = text
      console.error(`  ${Math.round((performance.now() - startedAt) / 1000)} s: ${text}`)
    },
    async namespace(name) {
      namespaces.push(await rig.createNamespace(name))
      return namespaces.at(-1)
    },
  }
  const fail = (error) => {
    result.outcome = 'failed'
    result.reason = [result.reason, `While ${doing}: ${explain(error)}`].filter(Boolean).join('\n')
  }

  try {
    await rig.requireImages(['keelson', ...scenario.images])
    run.keelson = await installKeelson(rig, scenario.keelson)
    run.ns = await run.namespace()
    await scenario.run(run)
  } catch (error) {
    if (error instanceof NotRun) Object.assign(result, { outcome: 'not run', reason: error.message })
    else {
      fail(error)
      result.reason += `\nObjects, Events and logs: ${await saveEvidence(rig, scenario.name, namespaces)}`
    }
  }
  const isKept = result.outcome === 'failed' && rig.options.keep
  doing = 'cleaning up'
  for (const undo of deferred) await undo().catch(fail)
  if (!isKept) await Promise.all(namespaces.map((ns) => ns.remove().catch(fail)))
  return { ...result, seconds: (performance.now() - startedAt) / 1000 }
}

function explain(error) {
  const place = error.stack?.match(/test\/e2e\/scenarios\/[^)\s]+/)?.[0]
  const found = error.showDiff
    ? `\nExpected: ${JSON.stringify(error.expected)}\nFound: ${JSON.stringify(error.actual)}`
    : ''
  return `${messageOf(error)}${place ? ` (${place})` : ''}${found.slice(0, 2000)}`
}
