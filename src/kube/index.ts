/** `keelson/kube`: Kubernetes' own kinds, and plain functions on objects. Nothing here knows of controllers. */
export { binding } from './bindings.ts'
export { type Connection, kubeconfigOf } from './connection.ts'
export { isEstablished, kindDefinedIn, kindsDefinedBy } from './definitions.ts'
export { DAY_MS, formatDuration, parseDuration } from './duration.ts'
export { fromField, fromSecret, proxyVariables } from './env.ts'
export { messageOf } from './errors.ts'
export { isNewerImage, isSameProgram, parseImage } from './images.ts'
export {
  compareText,
  dig,
  digestOf,
  formatPath,
  isRecord,
  type Json,
  type JsonObject,
  type Path,
  plain,
  sameJson,
  sha256,
  unicodeEscape,
  valueAt,
  withoutNulls,
  withSortedKeys,
} from './json.ts'
export {
  APIService,
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  ControllerRevision,
  CronJob,
  CustomResourceDefinition,
  DaemonSet,
  Deployment,
  EndpointSlice,
  Event,
  type Foreign,
  HorizontalPodAutoscaler,
  HTTPRoute,
  Ingress,
  Job,
  Lease,
  LimitRange,
  MutatingWebhookConfiguration,
  make,
  Namespace,
  NetworkPolicy,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  PodMonitor,
  PrometheusRule,
  ReplicaSet,
  ResourceQuota,
  Role,
  RoleBinding,
  Route,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
  StatefulSet,
  StorageClass,
  SubjectAccessReview,
  ValidatingWebhookConfiguration,
} from './kinds.ts'
export { parseJson, toJson } from './large-integers.ts'
export { type Manifest, ManifestError, parseManifests } from './manifests.ts'
export { mergePatched } from './merge-patch.ts'
export {
  compareVersions,
  controllerOf,
  describe,
  groupOf,
  isKind,
  isSameType,
  type Kind,
  type KubeObject,
  keyOf,
  type Named,
  type ObjectMeta,
  type ObjectName,
  type ObjectOf,
  type OwnerReference,
  type StringMap,
  type TypeName,
  versionOf,
} from './objects.ts'
export {
  Binding,
  CertificateSigningRequest,
  ComponentStatus,
  CSIDriver,
  CSINode,
  CSIStorageCapacity,
  DeviceClass,
  Endpoints,
  FlowSchema,
  IngressClass,
  IPAddress,
  LocalSubjectAccessReview,
  PodTemplate,
  PriorityClass,
  PriorityLevelConfiguration,
  ReplicationController,
  ResourceClaim,
  ResourceClaimTemplate,
  ResourceSlice,
  RuntimeClass,
  SelfSubjectAccessReview,
  SelfSubjectReview,
  SelfSubjectRulesReview,
  ServiceCIDR,
  TokenReview,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  VolumeAttachment,
  VolumeAttributesClass,
} from './other-kinds.ts'
export { type LogOptions, podLog } from './pod-log.ts'
export { proxyFor } from './proxy.ts'
export { parseQuantity } from './quantity.ts'
export { decodeData, encodeData, withEncodedData } from './secrets.ts'
export {
  formatSelector,
  LABEL_KEY,
  LABEL_VALUE,
  type LabelSelector,
  matchesSelector,
  requirementsOf,
  selectorMistake,
} from './selectors.ts'
export { unknownField, wrongType } from './shapes.ts'
export { DEPLOYMENT_SPEC, SERVICE_SPEC, type Strategy, strategicMerge } from './strategic-merge.ts'
export {
  configsOf,
  isRolledOut,
  isWorkload,
  type PodCounts,
  podCounts,
  WORKLOAD_KINDS,
  type Workload,
} from './workloads.ts'
export { configYaml, literalBlock, parseYaml, toYaml } from './yaml.ts'
