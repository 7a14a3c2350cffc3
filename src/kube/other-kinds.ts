/** The rest of Kubernetes' stable kinds, which only the library's users need. */

import type { ResourceV1ResourceClaim } from '@kubernetes/client-node/dist/gen/models/ResourceV1ResourceClaim.js'
import type { V1DeviceClass } from '@kubernetes/client-node/dist/gen/models/V1DeviceClass.js'
import type { V1ResourceClaimTemplate } from '@kubernetes/client-node/dist/gen/models/V1ResourceClaimTemplate.js'
import type { V1ResourceSlice } from '@kubernetes/client-node/dist/gen/models/V1ResourceSlice.js'
import type { V1VolumeAttributesClass } from '@kubernetes/client-node/dist/gen/models/V1VolumeAttributesClass.js'
import type {
  IValidatingAdmissionPolicy,
  IValidatingAdmissionPolicyBinding,
} from 'kubernetes-models/admissionregistration.k8s.io/v1'
import type { ISelfSubjectReview, ITokenReview } from 'kubernetes-models/authentication.k8s.io/v1'
import type {
  ILocalSubjectAccessReview,
  ISelfSubjectAccessReview,
  ISelfSubjectRulesReview,
} from 'kubernetes-models/authorization.k8s.io/v1'
import type { ICertificateSigningRequest } from 'kubernetes-models/certificates.k8s.io/v1'
import type { IFlowSchema, IPriorityLevelConfiguration } from 'kubernetes-models/flowcontrol.apiserver.k8s.io/v1'
import type { IIngressClass, IIPAddress, IServiceCIDR } from 'kubernetes-models/networking.k8s.io/v1'
import type { IRuntimeClass } from 'kubernetes-models/node.k8s.io/v1'
import type { IPriorityClass } from 'kubernetes-models/scheduling.k8s.io/v1'
import type { ICSIDriver, ICSINode, ICSIStorageCapacity, IVolumeAttachment } from 'kubernetes-models/storage.k8s.io/v1'
import type { IBinding, IComponentStatus, IEndpoints, IPodTemplate, IReplicationController } from 'kubernetes-models/v1'
import { clusterScoped, namespaced } from './kinds.ts'

export const Binding = namespaced<IBinding, 'Binding'>('v1', 'Binding', 'bindings')
export const ComponentStatus = clusterScoped<IComponentStatus, 'ComponentStatus'>(
  'v1',
  'ComponentStatus',
  'componentstatuses',
)
export const Endpoints = namespaced<IEndpoints, 'Endpoints'>('v1', 'Endpoints', 'endpoints')
export const PodTemplate = namespaced<IPodTemplate, 'PodTemplate'>('v1', 'PodTemplate', 'podtemplates')
export const ReplicationController = namespaced<IReplicationController, 'ReplicationController'>(
  'v1',
  'ReplicationController',
  'replicationcontrollers',
)
export const ValidatingAdmissionPolicy = clusterScoped<IValidatingAdmissionPolicy, 'ValidatingAdmissionPolicy'>(
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy',
  'validatingadmissionpolicies',
)
export const ValidatingAdmissionPolicyBinding = clusterScoped<
  IValidatingAdmissionPolicyBinding,
  'ValidatingAdmissionPolicyBinding'
>('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings')
export const SelfSubjectReview = clusterScoped<ISelfSubjectReview, 'SelfSubjectReview'>(
  'authentication.k8s.io/v1',
  'SelfSubjectReview',
  'selfsubjectreviews',
)
export const TokenReview = clusterScoped<ITokenReview, 'TokenReview'>(
  'authentication.k8s.io/v1',
  'TokenReview',
  'tokenreviews',
)
export const LocalSubjectAccessReview = namespaced<ILocalSubjectAccessReview, 'LocalSubjectAccessReview'>(
  'authorization.k8s.io/v1',
  'LocalSubjectAccessReview',
  'localsubjectaccessreviews',
)
export const SelfSubjectAccessReview = clusterScoped<ISelfSubjectAccessReview, 'SelfSubjectAccessReview'>(
  'authorization.k8s.io/v1',
  'SelfSubjectAccessReview',
  'selfsubjectaccessreviews',
)
export const SelfSubjectRulesReview = clusterScoped<ISelfSubjectRulesReview, 'SelfSubjectRulesReview'>(
  'authorization.k8s.io/v1',
  'SelfSubjectRulesReview',
  'selfsubjectrulesreviews',
)
export const CertificateSigningRequest = clusterScoped<ICertificateSigningRequest, 'CertificateSigningRequest'>(
  'certificates.k8s.io/v1',
  'CertificateSigningRequest',
  'certificatesigningrequests',
)
export const FlowSchema = clusterScoped<IFlowSchema, 'FlowSchema'>(
  'flowcontrol.apiserver.k8s.io/v1',
  'FlowSchema',
  'flowschemas',
)
export const PriorityLevelConfiguration = clusterScoped<IPriorityLevelConfiguration, 'PriorityLevelConfiguration'>(
  'flowcontrol.apiserver.k8s.io/v1',
  'PriorityLevelConfiguration',
  'prioritylevelconfigurations',
)
export const IngressClass = clusterScoped<IIngressClass, 'IngressClass'>(
  'networking.k8s.io/v1',
  'IngressClass',
  'ingressclasses',
)
export const IPAddress = clusterScoped<IIPAddress, 'IPAddress'>('networking.k8s.io/v1', 'IPAddress', 'ipaddresses')
export const ServiceCIDR = clusterScoped<IServiceCIDR, 'ServiceCIDR'>(
  'networking.k8s.io/v1',
  'ServiceCIDR',
  'servicecidrs',
)
export const RuntimeClass = clusterScoped<IRuntimeClass, 'RuntimeClass'>(
  'node.k8s.io/v1',
  'RuntimeClass',
  'runtimeclasses',
)
export const PriorityClass = clusterScoped<IPriorityClass, 'PriorityClass'>(
  'scheduling.k8s.io/v1',
  'PriorityClass',
  'priorityclasses',
)
export const CSIDriver = clusterScoped<ICSIDriver, 'CSIDriver'>('storage.k8s.io/v1', 'CSIDriver', 'csidrivers')
export const CSINode = clusterScoped<ICSINode, 'CSINode'>('storage.k8s.io/v1', 'CSINode', 'csinodes')
export const CSIStorageCapacity = namespaced<ICSIStorageCapacity, 'CSIStorageCapacity'>(
  'storage.k8s.io/v1',
  'CSIStorageCapacity',
  'csistoragecapacities',
)
export const VolumeAttachment = clusterScoped<IVolumeAttachment, 'VolumeAttachment'>(
  'storage.k8s.io/v1',
  'VolumeAttachment',
  'volumeattachments',
)

/** The official client's types, for what is newer than `kubernetes-models`. It has a Date where the wire has text. */
type OnWire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: OnWire<T[K]> } : T

export const DeviceClass = clusterScoped<OnWire<V1DeviceClass>, 'DeviceClass'>(
  'resource.k8s.io/v1',
  'DeviceClass',
  'deviceclasses',
)
export const ResourceClaim = namespaced<OnWire<ResourceV1ResourceClaim>, 'ResourceClaim'>(
  'resource.k8s.io/v1',
  'ResourceClaim',
  'resourceclaims',
)
export const ResourceClaimTemplate = namespaced<OnWire<V1ResourceClaimTemplate>, 'ResourceClaimTemplate'>(
  'resource.k8s.io/v1',
  'ResourceClaimTemplate',
  'resourceclaimtemplates',
)
export const ResourceSlice = clusterScoped<OnWire<V1ResourceSlice>, 'ResourceSlice'>(
  'resource.k8s.io/v1',
  'ResourceSlice',
  'resourceslices',
)
export const VolumeAttributesClass = clusterScoped<OnWire<V1VolumeAttributesClass>, 'VolumeAttributesClass'>(
  'storage.k8s.io/v1',
  'VolumeAttributesClass',
  'volumeattributesclasses',
)
