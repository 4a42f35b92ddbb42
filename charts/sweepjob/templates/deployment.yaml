{{- $name := include "sweepjob.fullname" . }}
{{- $pullSecrets := list }}
{{- range .Values.imagePullSecrets }}{{ $pullSecrets = append $pullSecrets .name }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sweepjob.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # The new replica stands by until the old one gives up the Lease.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "sweepjob.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "sweepjob.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # Service links would set SWEEPJOB_PORT and the like, among the operator's own settings.
      enableServiceLinks: false
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "sweepjob.selectorLabels" $ | nindent 20 }}
        {{- end }}
      containers:
        - name: operator
          image: {{ include "sweepjob.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [python, -m, sweepjob.kube]
          env:
            - {name: SWEEPJOB_SIDECAR_IMAGE, value: {{ include "sweepjob.image" . | quote }}}
            - {name: SWEEPJOB_SIDECAR_PULL_POLICY, value: {{ .Values.image.pullPolicy }}}
            - {name: SWEEPJOB_SIDECAR_PULL_SECRETS, value: {{ toJson $pullSecrets | quote }}}
            - {name: SWEEPJOB_SIDECAR_RESOURCES, value: {{ .Values.sidecar.resources | default dict | toJson | quote }}}
            - {name: SWEEPJOB_OWN_CLAIMS, value: {{ dig "outputs" "ownClaims" true .Values.AsMap | quote }}}
            - {name: SWEEPJOB_STORAGE_CLASS, value: {{ (.Values.outputs).storageClassName | default "" | quote }}}
            - {name: SWEEPJOB_VAULT_RESOURCES, value: {{ (.Values.outputs).resources | default dict | toJson | quote }}}
            - {name: SWEEPJOB_REPORTS_URL, value: "http://{{ $name }}.{{ .Release.Namespace }}.svc:8080"}
            - {name: SWEEPJOB_LOGS_MIB_PER_SWEEP, value: {{ .Values.trialLogs.mibPerSweep | quote }}}
            - {name: SWEEPJOB_LOGS_MIB_IN_ALL, value: {{ .Values.trialLogs.mibInAll | quote }}}
            - {name: SWEEPJOB_NAMESPACE, value: {{ .Release.Namespace | quote }}}
            - {name: SWEEPJOB_SERVICE_ACCOUNT, value: {{ $name }}}
            - {name: SWEEPJOB_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: SWEEPJOB_LEASE_NAME, value: {{ $name }}}
            - {name: SWEEPJOB_WATCH_NAMESPACES, value: {{ .Values.watchNamespaces | default list | toJson | quote }}}
            {{- if .Values.annotationChannel.enabled }}
            - {name: SWEEPJOB_REPORTER_ROLE, value: {{ include "sweepjob.reporterRole" . }}}
            {{- end }}
            - {name: SWEEPJOB_LOG_FORMAT, value: {{ .Values.log.format }}}
            - {name: SWEEPJOB_LOG_LEVEL, value: {{ upper .Values.log.level }}}
            # The models are small: a thread for each of the node's cores would only slow them.
            - {name: OMP_NUM_THREADS, value: "1"}
            - {name: OPENBLAS_NUM_THREADS, value: "1"}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: reports, containerPort: 8080}
            - {name: metrics, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Finished trials' curves and logs, which would not fit into memory in a large sweep.
        - {name: scratch, emptyDir: {}}
