{{- $operators := include "keelson.operators" . | splitList "," }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keelson.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{ include "keelson.labels" . }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{ merge (include "keelson.labels" . | fromJson) .Values.podLabels | toJson }}
      {{- $annotations := deepCopy .Values.podAnnotations }}
      {{- with .Values.lokiConfig }}{{ $_ := set $annotations "keelson.dev/loki-config" . }}{{ end }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "keelson.labels" $ }}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
      containers:
        - name: keelson
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ quote . }}
          {{- end }}
          args:
            - run
            - --installation={{ .Release.Name }}
            - --operators={{ join "," $operators }}
            - --leader-elect-identity=$(POD_NAME)_$(POD_UID)
            {{- with .Values.watch.namespaces }}
            - {{ print "--watch-namespace=" (uniq . | join ",") | toJson }}
            {{- end }}
            {{- with trim .Values.watch.namespaceSelector }}
            - {{ print "--watch-namespace-selector=" . | toJson }}
            {{- end }}
            {{- with trim .Values.watch.labelSelector }}
            - {{ print "--watch-label-selectors=" . | toJson }}
            {{- end }}
            {{- if has "dapr" $operators }}
            - --dapr-chart=/opt/keelson/charts/dapr.tgz
            {{- end }}
            {{- if .Values.lokiConfig }}
            - --config=/etc/keelson/loki.yaml
            {{- end }}
            {{- range .Values.runFlags }}
            - {{ toJson . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: webhooks, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            periodSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if has "grafana" $operators }}
            - {name: grafana-token, mountPath: /var/run/secrets/grafana.com/serviceaccount}
            {{- end }}
            {{- if .Values.lokiConfig }}
            - {name: config, mountPath: /etc/keelson}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        {{- if has "grafana" $operators }}
        - name: grafana-token
          projected:
            sources:
              - serviceAccountToken: {audience: operator.grafana.com, expirationSeconds: 3600, path: token}
        {{- end }}
        {{- if .Values.lokiConfig }}
        - name: config
          downwardAPI:
            items:
              - path: loki.yaml
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['keelson.dev/loki-config']"}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "keelson.metadata" . | nindent 2 }}
spec:
  selector: {{ include "keelson.labels" . }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "keelson.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{ include "keelson.labels" . }}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
