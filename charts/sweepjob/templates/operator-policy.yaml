{{- $name := printf "%s-operator" (include "sweepjob.fullname" .) }}
{{- $isOperator := printf "request.userInfo.username == 'system:serviceaccount:%s:%s'" .Release.Namespace (include "sweepjob.fullname" .) -}}
# RBAC cannot select by label. This policy keeps the operator's writes to the objects of sweeps.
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
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [services, persistentvolumeclaims], operations: [CREATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, DELETE]}
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [CREATE]}
  matchConditions:
    - name: from-the-operator
      expression: {{ $isOperator }}
  variables:
    # Dynamic, because each rule below reads the fields of one kind only.
    - name: target
      expression: "dyn(request.operation == 'CREATE' ? object : oldObject)"
  validations:
    - expression: "'sweepjob.dev/sweep-uid' in variables.target.metadata.?labels.orValue({})"
      message: the SweepJob operator may touch only objects with the label sweepjob.dev/sweep-uid
      reason: Forbidden
    - expression: >-
        request.kind.kind != 'Job' || request.operation != 'CREATE' || request.namespace != '{{ .Release.Namespace }}'
        || variables.target.spec.template.spec.?serviceAccountName.orValue('') != '{{ include "sweepjob.fullname" . }}'
      message: a trial may not run as the SweepJob operator's service account
      reason: Forbidden
    - expression: request.kind.kind != 'Service' || variables.target.spec.?clusterIP.orValue('') == 'None' && !has(variables.target.spec.externalIPs)
      message: the SweepJob operator may create only headless Services
      reason: Forbidden
    - expression: >-
        request.kind.kind != 'RoleBinding'
        || variables.target.roleRef.kind == 'ClusterRole' && variables.target.roleRef.name == '{{ include "sweepjob.reporterRole" . }}'
        && variables.target.?subjects.orValue([]).all(each,
          each.kind == 'ServiceAccount' && each.?namespace.orValue(request.namespace) == request.namespace)
      message: the SweepJob operator may bind only the reporter role, to service accounts of the same namespace
      reason: Forbidden
---
{{ include "sweepjob.policyBinding" (dict "root" . "name" $name) }}
---
# RBAC cannot select fields. The operator may patch sweeps and trials, but needs only their metadata.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-records
  labels:
    {{- include "sweepjob.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [sweepjob.dev], apiVersions: ["*"], resources: [sweepjobs], operations: [UPDATE]}
      - {apiGroups: [sweepjob.dev], apiVersions: ["*"], resources: [sweeptrials], operations: [UPDATE, DELETE]}
  matchConditions:
    - name: from-the-operator
      expression: {{ $isOperator }}
  validations:
    - expression: request.operation == 'UPDATE' && object.metadata.generation == oldObject.metadata.generation
      message: the SweepJob operator may neither edit a spec nor delete a trial
      reason: Forbidden
---
{{ include "sweepjob.policyBinding" (dict "root" . "name" (print $name "-records")) }}
