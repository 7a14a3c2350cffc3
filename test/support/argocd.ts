import { readFileSync } from 'node:fs'
import { LuaFactory, LuaLibraries } from 'wasmoon'
import { groupOf } from '../../src/kube/objects.ts'
import { parseYaml } from '../../src/kube/yaml.ts'
import { ROOT } from './process.ts'

const { data } = parseYaml(readFileSync(`${ROOT}deploy/argocd/argocd-cm.yaml`, 'utf8'))

/** Runs a resource's health check as Argo CD does: on plain tables, with only the base and table libraries. */
export async function argoCdHealth() {
  const lua = await new LuaFactory().createEngine({ openStandardLibs: false, enableProxy: false })
  for (const library of [LuaLibraries.Base, LuaLibraries.Table]) lua.global.loadLibrary(library)
  return (resource) => {
    lua.global.set(
      'obj',
      JSON.parse(JSON.stringify(resource), (_, value) => value ?? undefined),
    )
    return lua.doStringSync(data[`resource.customizations.health.${groupOf(resource)}_${resource.kind}`])
  }
}
