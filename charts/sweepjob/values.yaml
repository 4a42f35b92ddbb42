# The one image of the operator and the sidecar. Build it from the Dockerfile, and push it where your nodes can pull it.
image:
  repository: ""
  # If empty, the chart's appVersion.
  tag: ""
  # Such as sha256:0123... Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent

# Each as {name: NAME}. Trials pull the sidecar with them too, so they must exist in every namespace that runs sweeps.
imagePullSecrets: []

# One replica works and the others stand by, to take over when it fails.
replicas: 1

# The namespaces to run sweeps in. If any are listed, the operator has no rights in the others. If empty, all.
watchNamespaces: []

log:
  # json or text
  format: json
  # debug, info, warning or error
  level: info

# There is no CPU limit: fitting a Bayesian model uses a core in short bursts.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

sidecar:
  # All four are set so that namespaces with a ResourceQuota admit the trials' pods.
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: 500m, memory: 128Mi}

# Where sweeps keep their best trials' files if they name no place.
outputs:
  # Lets each sweep make a PersistentVolumeClaim, once a trial has files. It is deleted with the sweep.
  ownClaims: true
  # If empty, the cluster's default.
  storageClassName: ""
  # Those of the pod that stores a sweep's files.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {cpu: "2", memory: 512Mi}

# What trials' compressed logs may take in etcd, in MiB. With 0, only the last 3 KiB of each are kept.
trialLogs:
  mibPerSweep: 32
  mibInAll: 512

annotationChannel:
  # Allows `metrics.channel: annotation`. Installs a role for trials, and the admission policy that confines it.
  enabled: true

crds:
  # Turn this off where another release, or `kubectl apply -f crds/`, provides them.
  install: true

# The ClusterRoles RELEASE-viewer and RELEASE-editor, to bind to your users.
userRoles:
  enabled: false
  # Also add them to the built-in view, edit and admin roles.
  aggregate: false

serviceAccount:
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Admits only trials and other replicas to the report port.
networkPolicy:
  enabled: false
  # The NetworkPolicy peers that may read metrics. If empty, anyone.
  metricsFrom: []

podDisruptionBudget:
  enabled: false

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
# If empty, replicas prefer different nodes.
affinity: {}
priorityClassName: ""
# More environment variables for the operator, as in a pod spec.
env: []

nameOverride: ""
fullnameOverride: ""
