# Generated from operator/sweepjob/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sweeplogs.sweepjob.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sweepjob.dev
  scope: Namespaced
  names:
    kind: SweepLog
    plural: sweeplogs
    singular: sweeplog
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Left Out
      type: integer
      jsonPath: .spec.leftOut
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: What one attempt of a trial printed in one pod. `sweepjob logs` reads it.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          spec:
            type: object
            description: The log, or its start and its end.
            properties:
              start:
                type: string
                description: The whole log or its start, compressed with Zstandard, in base64.
                default: ''
                maxLength: 1048576
              leftOut:
                type: integer
                description: How many bytes lay between `start` and `end`.
                default: 0
                minimum: 0
              end:
                type: string
                description: The log's end, in the same form, if something is left out.
                default: ''
                maxLength: 1048576
              hasGaps:
                type: boolean
                description: The operator may have missed some lines, so more may be left out than `leftOut` says.
                default: false
              podUid:
                type: string
                description: The pod that printed it.
                nullable: true
              position:
                type: string
                description: How far that pod's log had been read, if it was still growing.
                nullable: true
          metadata:
            type: object
