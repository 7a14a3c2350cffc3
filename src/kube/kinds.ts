import type { IValidatingWebhookConfiguration } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import type { IAPIService } from 'kubernetes-models/apiregistration.k8s.io/v1'
import type { IDaemonSet, IDeployment, IReplicaSet, IStatefulSet } from 'kubernetes-models/apps/v1'
import type { ISubjectAccessReview } from 'kubernetes-models/authorization.k8s.io/v1'
import type { IHorizontalPodAutoscaler } from 'kubernetes-models/autoscaling/v2'
import type { ICronJob, IJob } from 'kubernetes-models/batch/v1'
import type { ILease } from 'kubernetes-models/coordination.k8s.io/v1'
import type { IEndpointSlice } from 'kubernetes-models/discovery.k8s.io/v1'
import type { IIngress, INetworkPolicy } from 'kubernetes-models/networking.k8s.io/v1'
import type { IPodDisruptionBudget } from 'kubernetes-models/policy/v1'
import type {
  IClusterRole,
  IClusterRoleBinding,
  IRole,
  IRoleBinding,
} from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { IStorageClass } from 'kubernetes-models/storage.k8s.io/v1'
import type * as core from 'kubernetes-models/v1'
import type { Kind, KubeObject, Named, ObjectMeta, ObjectOf } from './objects.ts'

type Typed<T> = Omit<T, 'metadata' | 'apiVersion' | 'kind'> & KubeObject

/** An object of another project, of which we type only the envelope. */
export interface Foreign extends KubeObject {
  spec: Record<string, unknown>
}

export function namespaced<T, Name extends string>(
  apiVersion: string,
  kind: Name,
  plural: string,
): Kind<Typed<T>> & Named<Name> {
  return { apiVersion, kind, plural, namespaced: true }
}

export function clusterScoped<T, Name extends string>(
  apiVersion: string,
  kind: Name,
  plural: string,
): Kind<Typed<T>> & Named<Name> {
  return { apiVersion, kind, plural, namespaced: false }
}

/**
 * Makes an object of a kind.
 *
 * @example make(ConfigMap, { name: 'greeting' }, { data: { text: 'hello' } })
 */
export function make<T extends KubeObject>(kind: Kind<T>, metadata: ObjectMeta, content: Omit<T, keyof KubeObject>): T {
  return { apiVersion: kind.apiVersion, kind: kind.kind, metadata, ...content } as T
}

const RBAC = 'rbac.authorization.k8s.io/v1'
const ADMISSION = 'admissionregistration.k8s.io/v1'

export const ConfigMap = namespaced<core.IConfigMap, 'ConfigMap'>('v1', 'ConfigMap', 'configmaps')
export const EndpointSlice = namespaced<IEndpointSlice, 'EndpointSlice'>(
  'discovery.k8s.io/v1',
  'EndpointSlice',
  'endpointslices',
)
export const Event = namespaced<core.IEvent, 'Event'>('v1', 'Event', 'events')
export const Lease = namespaced<ILease, 'Lease'>('coordination.k8s.io/v1', 'Lease', 'leases')
export const Namespace = clusterScoped<core.INamespace, 'Namespace'>('v1', 'Namespace', 'namespaces')
export const Node = clusterScoped<core.INode, 'Node'>('v1', 'Node', 'nodes')
export const PersistentVolume = clusterScoped<core.IPersistentVolume, 'PersistentVolume'>(
  'v1',
  'PersistentVolume',
  'persistentvolumes',
)
export const PersistentVolumeClaim = namespaced<core.IPersistentVolumeClaim, 'PersistentVolumeClaim'>(
  'v1',
  'PersistentVolumeClaim',
  'persistentvolumeclaims',
)
export const LimitRange = namespaced<core.ILimitRange, 'LimitRange'>('v1', 'LimitRange', 'limitranges')
export const ResourceQuota = namespaced<core.IResourceQuota, 'ResourceQuota'>('v1', 'ResourceQuota', 'resourcequotas')
export const Pod = namespaced<core.IPod, 'Pod'>('v1', 'Pod', 'pods')
export const Secret = namespaced<core.ISecret, 'Secret'>('v1', 'Secret', 'secrets')
export const Service = namespaced<core.IService, 'Service'>('v1', 'Service', 'services')
export const ServiceAccount = namespaced<core.IServiceAccount, 'ServiceAccount'>(
  'v1',
  'ServiceAccount',
  'serviceaccounts',
)

export const ControllerRevision = namespaced<KubeObject & { revision: number; data?: object }, 'ControllerRevision'>(
  'apps/v1',
  'ControllerRevision',
  'controllerrevisions',
)
export const DaemonSet = namespaced<IDaemonSet, 'DaemonSet'>('apps/v1', 'DaemonSet', 'daemonsets')
export const Deployment = namespaced<IDeployment, 'Deployment'>('apps/v1', 'Deployment', 'deployments')
export const Job = namespaced<IJob, 'Job'>('batch/v1', 'Job', 'jobs')
export const CronJob = namespaced<ICronJob, 'CronJob'>('batch/v1', 'CronJob', 'cronjobs')
export const ReplicaSet = namespaced<IReplicaSet, 'ReplicaSet'>('apps/v1', 'ReplicaSet', 'replicasets')
export const StatefulSet = namespaced<IStatefulSet, 'StatefulSet'>('apps/v1', 'StatefulSet', 'statefulsets')
export const HorizontalPodAutoscaler = namespaced<IHorizontalPodAutoscaler, 'HorizontalPodAutoscaler'>(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'horizontalpodautoscalers',
)
export const PodDisruptionBudget = namespaced<IPodDisruptionBudget, 'PodDisruptionBudget'>(
  'policy/v1',
  'PodDisruptionBudget',
  'poddisruptionbudgets',
)
export const Ingress = namespaced<IIngress, 'Ingress'>('networking.k8s.io/v1', 'Ingress', 'ingresses')
export const NetworkPolicy = namespaced<INetworkPolicy, 'NetworkPolicy'>(
  'networking.k8s.io/v1',
  'NetworkPolicy',
  'networkpolicies',
)

export const ClusterRole = clusterScoped<IClusterRole, 'ClusterRole'>(RBAC, 'ClusterRole', 'clusterroles')
export const ClusterRoleBinding = clusterScoped<IClusterRoleBinding, 'ClusterRoleBinding'>(
  RBAC,
  'ClusterRoleBinding',
  'clusterrolebindings',
)
export const Role = namespaced<IRole, 'Role'>(RBAC, 'Role', 'roles')
export const RoleBinding = namespaced<IRoleBinding, 'RoleBinding'>(RBAC, 'RoleBinding', 'rolebindings')
export const SubjectAccessReview = clusterScoped<ISubjectAccessReview, 'SubjectAccessReview'>(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
  'subjectaccessreviews',
)

export const StorageClass = clusterScoped<IStorageClass, 'StorageClass'>(
  'storage.k8s.io/v1',
  'StorageClass',
  'storageclasses',
)

export const APIService = clusterScoped<IAPIService, 'APIService'>(
  'apiregistration.k8s.io/v1',
  'APIService',
  'apiservices',
)
export const CustomResourceDefinition = clusterScoped<Foreign, 'CustomResourceDefinition'>(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
)
// The two configurations agree in every field that we use.
export const MutatingWebhookConfiguration = clusterScoped<
  IValidatingWebhookConfiguration,
  'MutatingWebhookConfiguration'
>(ADMISSION, 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations')
export const ValidatingWebhookConfiguration = clusterScoped<
  IValidatingWebhookConfiguration,
  'ValidatingWebhookConfiguration'
>(ADMISSION, 'ValidatingWebhookConfiguration', 'validatingwebhookconfigurations')

export const HTTPRoute = namespaced<Foreign, 'HTTPRoute'>('gateway.networking.k8s.io/v1', 'HTTPRoute', 'httproutes')
export const PodMonitor = namespaced<Foreign, 'PodMonitor'>('monitoring.coreos.com/v1', 'PodMonitor', 'podmonitors')
export const PrometheusRule = namespaced<Foreign, 'PrometheusRule'>(
  'monitoring.coreos.com/v1',
  'PrometheusRule',
  'prometheusrules',
)
export const Route = namespaced<Foreign, 'Route'>('route.openshift.io/v1', 'Route', 'routes')
export const ServiceMonitor = namespaced<Foreign, 'ServiceMonitor'>(
  'monitoring.coreos.com/v1',
  'ServiceMonitor',
  'servicemonitors',
)

export type Lease = ObjectOf<typeof Lease>
export type Secret = ObjectOf<typeof Secret>
export type Pod = ObjectOf<typeof Pod>
export type WebhookConfiguration = ObjectOf<typeof ValidatingWebhookConfiguration>
