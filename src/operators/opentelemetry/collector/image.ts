/** Which image a collector runs, and whether that has its components. */
import type { Findings } from 'keelson'
import { parseImage, unknownField } from 'keelson/kube'
import { inMirror } from '../../mirror.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { catalogEntry, DISTRIBUTIONS, type Distribution, spellingsIn } from '../config/catalog.ts'
import { type Component, definedComponents, spellingOf } from '../config/components.ts'
import { DEFAULT_COLLECTOR_IMAGE, type Settings } from '../settings.ts'

const PUBLIC_REPOSITORY =
  /^((?:ghcr\.io\/open-telemetry\/opentelemetry-collector-releases|(?:(?:index\.)?docker\.io\/)?otel)\/opentelemetry-collector)(?:-(k8s|contrib))?$/

/** In no release of this range has a distribution had a component that the catalog gives to others alone. */
const MINORS = { first: 100, catalog: 158, last: 159 }

interface KnownImage {
  /** The repository without the distribution's suffix. */
  family: string
  distribution: Distribution
  tag: string
  minor: number
}

function knownImage(image: string): KnownImage | undefined {
  const { repository, tag = '' } = parseImage(image)
  const [, family, distribution = 'core'] = PUBLIC_REPOSITORY.exec(repository) ?? []
  const minor = Number(/^0\.(\d+)\.\d+(?:-(?:amd64|arm64))?$/.exec(tag)?.[1])
  return family ? { family, distribution: distribution as Distribution, tag, minor } : undefined
}

function isJudged(image: KnownImage | undefined): image is KnownImage {
  return image !== undefined && image.minor >= MINORS.first && image.minor <= MINORS.last
}

function nameOf({ family, distribution, tag }: KnownImage): string {
  return `${family}${distribution === 'core' ? '' : `-${distribution}`}:${tag}`
}

function lacks({ distribution }: KnownImage, { section, type }: Component): boolean {
  return catalogEntry(section, type)?.distributions.includes(distribution) === false
}

/**
 * The spec's image, or else the operator's default, or else the smallest of its siblings that has every component.
 *
 * @param running the image of the live workload, whose distribution comes first. The default may have what the config
 *   names, and yet lack what a flag or a `receiver_creator` needs
 */
export function collectorImage(spec: CollectorSpec, settings: Settings, running = ''): string {
  return spec.image || asPulled(chosenImage(spec, settings, running), settings)
}

/** All that a collector which names no image may get. */
export function collectorImages(settings: Settings): string[] {
  const usual = knownImage(settings.collectorImage)
  const siblings = isJudged(usual) ? DISTRIBUTIONS.map((distribution) => nameOf({ ...usual, distribution })) : []
  return [settings.collectorImage, ...siblings].map((image) => asPulled(image, settings))
}

/** An image that the operator's user has named stays, with its siblings. */
function asPulled(image: string, settings: Settings): string {
  return settings.collectorImage === DEFAULT_COLLECTOR_IMAGE ? inMirror(image, settings) : image
}

function chosenImage(spec: CollectorSpec, settings: Settings, running = ''): string {
  const usual = knownImage(settings.collectorImage)
  if (spec.image || !isJudged(usual)) return spec.image || settings.collectorImage
  // A policy webhook may have moved the running image to a mirror.
  const mirrored = DISTRIBUTIONS.find((one) => running.includes(`/opentelemetry-collector-${one}:`))
  // The mirror has the default's family, and need not have another.
  const known =
    (settings.imageRegistry ? undefined : knownImage(running)) ?? (mirrored && { ...usual, distribution: mirrored })
  const own = usual.distribution === 'core' ? known : undefined
  const candidates = [
    ...(own && own.distribution !== 'core' ? [{ ...own, tag: usual.tag }] : []),
    usual,
    ...DISTRIBUTIONS.map((distribution) => ({ ...usual, distribution })),
  ]
  const components = definedComponents(spec.config)
  const fitting = candidates.find((image) => !components.some((component) => lacks(image, component))) ?? usual
  return fitting === usual ? settings.collectorImage : nameOf(fitting)
}

export function checkImage(spec: CollectorSpec, settings: Settings, { reject }: Findings): void {
  const name = chosenImage(spec, settings)
  const image = knownImage(name)
  if (!isJudged(image) || spec.command) return
  const components = definedComponents(spec.config).filter(({ id }) => !id.includes('${'))
  const fitting = DISTRIBUTIONS.map((distribution) => ({ ...image, distribution })).find(
    (other) => !components.some((component) => lacks(other, component)),
  )
  for (const component of components) {
    const named = `${component.section.slice(0, -1)} ${spellingOf(component.id)}`
    if (fitting && lacks(image, component))
      reject(component.path, `${name} has no ${named}. Use ${nameOf(fitting)}`, 'MissingComponent')
    else if (image.minor === MINORS.catalog && isUnknown(component))
      reject(component.path, `no public image has the ${named}. ${adviceOn(component)}`, 'MissingComponent')
  }
}

/** Names are moving to snake case, so one that has no underscore here may have a second spelling. */
function isUnknown({ section, type }: Component): boolean {
  const entry = catalogEntry(section, type) ?? catalogEntry(section, type.replaceAll('_', ''))
  return !entry || (entry.type !== type && entry.type.includes('_'))
}

function adviceOn({ section, type }: Component): string {
  const [suggestion] = /Did you mean .*/.exec(unknownField(type, spellingsIn(section))) ?? []
  return suggestion ?? 'Set spec.image to a build that has it'
}
