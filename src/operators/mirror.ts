/** `--image-registry`, which all the operators share. */
import * as z from 'zod'

export const imageRegistry = z
  .string()
  .transform((text) => text.replace(/\/$/, ''))
  .pipe(
    z
      .string()
      .regex(
        /^[a-z0-9][-.a-z0-9]*(:\d+)?(\/[a-z0-9][-._a-z0-9]*)*$/,
        'must be a host and at most a path, such as mirror.example.com/public',
      ),
  )
  .optional()
  .meta({ description: "a mirror that takes the place of each default image's registry" })

/** @param image a default, whose name always starts with its registry */
export function inMirror(image: string, { imageRegistry }: { imageRegistry?: string }): string {
  return imageRegistry ? `${imageRegistry}${image.slice(image.indexOf('/'))}` : image
}

/** The settings with each image that is at its default moved to the mirror. One that the user has named stays. */
export function withMirroredDefaults<S extends { imageRegistry?: string }>(schema: z.ZodObject, settings: S): S {
  const moved = imageSettings(settings).map(([name, image]) => [
    name,
    image === schema.shape[name]?.parse(undefined) ? inMirror(image, settings) : image,
  ])
  return { ...settings, ...Object.fromEntries(moved) }
}

export function imageSettings(settings: object): [name: string, image: string][] {
  return Object.entries(settings).filter(([name, value]) => name.endsWith('Image') && typeof value === 'string')
}
