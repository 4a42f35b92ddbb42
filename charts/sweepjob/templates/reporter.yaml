{{- if .Values.annotationChannel.enabled }}
{{- $name := include "sweepjob.reporterRole" . -}}
# For each sweep on the annotation channel, the operator binds this role to the trials' service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "sweepjob.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  # No such resource exists. The right marks the role's holders for the policy below.
  - {apiGroups: [sweepjob.dev], resources: [reports], verbs: [create]}
---
# Narrows the role's right to patch pods to one annotation on the caller's own pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "sweepjob.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    # The second check catches a request that was authorized just before its binding was deleted.
    - name: holds-or-held-the-role
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:')
        && (authorizer.group('sweepjob.dev').resource('reports').namespace(request.namespace).check('create').allowed()
          || !authorizer.requestResource.check('patch').allowed())
    # Whoever may update the pod gains nothing from the role, and keeps that right in full.
    - name: may-not-update-the-pod
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:')
        && !authorizer.requestResource.check('update').allowed()
  variables:
    - {name: new, expression: "object.metadata.?annotations.orValue({})"}
    - {name: old, expression: "oldObject.metadata.?annotations.orValue({})"}
  validations:
    - expression: >-
        oldObject.metadata.uid in request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([])
      message: a SweepJob trial may patch only its own pod
      reason: Forbidden
    # The rest of the metadata, and the status, are immutable or ignored in a patch of the pod.
    - expression: >-
        object.spec == oldObject.spec
        && object.metadata.?labels.orValue({}) == oldObject.metadata.?labels.orValue({})
        && object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([])
        && object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([])
        && object.metadata.?generateName.orValue('') == oldObject.metadata.?generateName.orValue('')
        && variables.new.all(key, key == 'sweepjob.dev/reports' || key in variables.old && variables.old[key] == variables.new[key])
        && variables.old.all(key, key == 'sweepjob.dev/reports' || key in variables.new)
      message: a SweepJob trial may change only the annotation sweepjob.dev/reports
      reason: Forbidden
---
{{ include "sweepjob.policyBinding" (dict "root" . "name" $name) }}
{{- end }}
