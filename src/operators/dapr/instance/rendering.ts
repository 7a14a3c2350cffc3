import { InvalidInput, type RenderContext } from 'keelson'
import {
  type Connection,
  CustomResourceDefinition,
  isEstablished,
  isKind,
  type KubeObject,
  kindDefinedIn,
  kindsDefinedBy,
  Secret,
} from 'keelson/kube'
import type { DaprInstance } from '../api/kinds.ts'
import { HelmError } from '../helm/program.ts'
import { type Release, template } from '../helm/template.ts'
import { mayHoldGenerated } from './generated.ts'
import { TRUST_BUNDLE } from './trust.ts'

export interface Rendering {
  objects: KubeObject[]
  /** A second render of the same input. Where the two differ, the chart has made a value up. */
  again?: KubeObject[]
}

/** Helm's complaint about a kind that the cluster does not serve. */
const UNSERVED = /no matches for kind "(\w+)" in version "([^"]+)"/g

/** Trouble with the cluster or the way to it, which may end by itself. Anything else is the fault of the values or the chart. */
const PASSING =
  /cluster unreachable|error calling lookup|could not get|unable to build kubernetes objects|unknown flag/i

/**
 * Runs Helm once for each input. While the chart's own kinds are not served, the result is its CRDs alone.
 *
 * @param apis the group versions that the cluster serves, which a chart may depend on
 */
export async function renderRelease(
  release: Release,
  apis: string[],
  context: RenderContext<DaprInstance>,
): Promise<Rendering> {
  const { connection } = context
  const { chart, values } = release
  const doing = `rendering chart ${chart.name} ${chart.version}`
  const input = { chart: chart.digest, values, apis }
  const hasTrust = context.existing(Secret).some(({ metadata, data }) => metadata.name === TRUST_BUNDLE && data)

  const render = async (signal: AbortSignal): Promise<Rendering> => {
    try {
      return await renderTwiceIfNeeded(release, connection, signal)
    } catch (error) {
      // Charts up to 1.11 look up the trust bundle, and fail on it until Sentry has run, which a bad value can prevent.
      if (hasTrust || !(error instanceof HelmError && /index of (?:untyped )?nil/.test(error.message))) throw error
      return renderTwiceIfNeeded(release, undefined, signal)
    }
  }
  const classify = (error: unknown): never => {
    if (!(error instanceof HelmError) || PASSING.test(error.message)) throw error
    const message = `${doing} failed: ${error.message}. Correct the values, or choose another chart`
    throw new InvalidInput('InvalidValues', { path: ['spec', 'values'], message })
  }

  const first = await context.compute({
    doing,
    input,
    run: (signal): Promise<Rendering | { crds: KubeObject[] }> =>
      render(signal)
        .catch((error: unknown) => crdsThatMend(error, release, signal))
        .catch(classify),
  })
  if ('objects' in first) return first
  if (!areServed(first.crds, context.existing(CustomResourceDefinition))) {
    context.report({ severity: 'pending', reason: 'NotEstablished', message: "the chart's CRDs go first" })
    return { objects: first.crds }
  }
  return context.compute({
    doing,
    input: { ...input, withCrds: true },
    run: (signal) =>
      render(signal)
        // In a preview the CRDs never reach the server, so Helm has to do without asking it.
        .catch((error: unknown) =>
          unservedIn(error).length > 0 ? renderTwiceIfNeeded(release, undefined, signal) : Promise.reject(error),
        )
        .catch(classify),
  })
}

function unservedIn(error: unknown): RegExpExecArray[] {
  return error instanceof HelmError ? [...error.message.matchAll(UNSERVED)] : []
}

async function renderTwiceIfNeeded(
  release: Release,
  connection: Connection | undefined,
  signal: AbortSignal,
): Promise<Rendering> {
  const objects = await template(release, connection, signal)
  return { objects, again: objects.some(mayHoldGenerated) ? await template(release, connection, signal) : undefined }
}

/** Throws the error again, unless all that Helm missed are kinds that the chart itself defines. */
async function crdsThatMend(error: unknown, release: Release, signal: AbortSignal): Promise<{ crds: KubeObject[] }> {
  const unserved = unservedIn(error)
  if (unserved.length === 0) throw error
  const crds = (await template(release, undefined, signal)).filter((object) => isKind(CustomResourceDefinition, object))
  const [, kind, apiVersion] =
    unserved.find(([, kind = '', apiVersion = '']) => !kindDefinedIn(crds, { apiVersion, kind })) ?? []
  if (kind)
    throw new Error(`the cluster does not serve ${kind} (${apiVersion}). Install its CRD, or turn it off in the values`)
  return { crds }
}

function areServed(crds: KubeObject[], live: KubeObject[]): boolean {
  return crds.flatMap(kindsDefinedBy).every((kind) => kindDefinedIn(live.filter(isEstablished), kind))
}
