import { randomBytes } from 'node:crypto'
import { holdingGenerated, policyOf, type RenderContext, withPolicy } from 'keelson'
import { encodeData, fromSecret, type KubeObject, make, Secret, type StringMap } from 'keelson/kube'
import { type Blueprint, childMetadata, isForeign, keepsData } from './blueprint.ts'

export const ADMIN_USER = 'GF_SECURITY_ADMIN_USER'
export const ADMIN_PASSWORD = 'GF_SECURITY_ADMIN_PASSWORD'

export function adminVariables({ spec, names }: Blueprint) {
  if (spec.disableDefaultAdminSecret) return []
  return [ADMIN_USER, ADMIN_PASSWORD].map((key) => fromSecret(key, names.adminSecret, key))
}

/** Each key comes from the config, else from the live Secret, else it is made. A user's own Secret gains the keys that it lacks, and stays theirs. */
export async function adminSecret(blueprint: Blueprint, context: RenderContext): Promise<KubeObject | undefined> {
  const { spec, names } = blueprint
  if (spec.disableDefaultAdminSecret) return undefined
  const live = await context.current(Secret, names.adminSecret)
  const keyOf = async (key: string, configured: string | undefined, create: () => string | Promise<string>) => {
    const given = configured?.replace(/(?<![\r\n])[\r\n]+$/, '')
    const stored = live?.data?.[key]
    return !given && stored ? { [key]: stored } : encodeData({ [key]: given || (await create()) })
  }
  const { admin_user, admin_password } = spec.config?.security ?? {}
  const newPassword = () => context.generate(() => randomBytes(16).toString('base64url'), 'generated-in-the-cluster')
  const data: StringMap = {
    ...(await keyOf(ADMIN_USER, admin_user, () => 'admin')),
    ...(await keyOf(ADMIN_PASSWORD, admin_password, newPassword)),
  }
  const isComplete = Object.entries(data).every(([key, value]) => live?.data?.[key] === value)
  const isTheirs = live !== undefined && isForeign(live, blueprint)
  if (isTheirs && isComplete) return undefined
  const secret = holdingGenerated(make(Secret, childMetadata(blueprint, 'adminSecret'), { data }))
  const staysTheirs = isTheirs || (live && policyOf(live).orphan)
  const isKept = keepsData(blueprint) && hasLastingDatabase(blueprint)
  return withPolicy(secret, { orphan: staysTheirs || isKept, adopt: staysTheirs || isKept })
}

/** Grafana takes the password only into a new database. */
function hasLastingDatabase({ spec }: Blueprint): boolean {
  const volumes = spec.deployment?.spec?.template?.spec?.volumes ?? []
  const isOnClaim = spec.persistentVolumeClaim || volumes.some((volume) => volume.persistentVolumeClaim)
  return Boolean(isOnClaim || spec.config?.database)
}
