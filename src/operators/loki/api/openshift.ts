import type { Foreign, Kind } from 'keelson/kube'

/** OpenShift has one object of each of these kinds, under this name. */
export const CLUSTER = 'cluster'

function clusterConfig(kind: string, plural: string): Kind<Foreign> {
  return { apiVersion: 'config.openshift.io/v1', kind, plural, namespaced: false }
}

export const ClusterApiServer = clusterConfig('APIServer', 'apiservers')
export const ClusterDns = clusterConfig('DNS', 'dnses')
export const ClusterProxy = clusterConfig('Proxy', 'proxies')

export const CredentialsRequest: Kind<Foreign> = {
  apiVersion: 'cloudcredential.openshift.io/v1',
  kind: 'CredentialsRequest',
  plural: 'credentialsrequests',
  namespaced: true,
}
