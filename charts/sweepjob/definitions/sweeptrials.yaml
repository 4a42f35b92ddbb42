# Generated from operator/sweepjob/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sweeptrials.sweepjob.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sweepjob.dev
  scope: Namespaced
  names:
    kind: SweepTrial
    plural: sweeptrials
    singular: sweeptrial
    shortNames:
    - strial
    - strials
    categories:
    - sweeping
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Score
      type: number
      jsonPath: .status.score
    - name: Intervals
      type: integer
      jsonPath: .status.intervals
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Parameters
      type: string
      jsonPath: .status.summary
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Sweep
      type: string
      jsonPath: .metadata.labels.sweepjob\.dev/sweep
      priority: 1
    - name: Attempt
      type: integer
      jsonPath: .status.attempt
      priority: 1
    - name: Exit Code
      type: integer
      jsonPath: .status.exitCode
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: 'One trial of a SweepJob: its parameters, learning curve and outcome.'
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            description: Which point of the search space the trial tries.
            required:
            - index
            - parameters
            properties:
              index:
                type: integer
                description: The trial's number within its sweep, from 0.
                minimum: 0
              parameters:
                type: object
                description: The trial's hyperparameters.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              resumeFrom:
                type: object
                description: The trial of an earlier sweep that this one continues.
                required:
                - trial
                properties:
                  trial:
                    type: string
                    description: Its name.
                  outputs:
                    type: string
                    description: Its output folder.
                    nullable: true
                  claimName:
                    type: string
                    description: The volume claim that holds the folder.
                    nullable: true
                nullable: true
                x-kubernetes-validations:
                - rule: 'has(self.trial) ? has(oldSelf.trial) && self.trial == oldSelf.trial : !has(oldSelf.trial)'
                  message: 'cannot be edited: a trial is a record, and only its spec.stop can change'
                  fieldPath: .trial
                - rule: 'has(self.outputs) ? has(oldSelf.outputs) && self.outputs == oldSelf.outputs : !has(oldSelf.outputs)'
                  message: 'cannot be edited: a trial is a record, and only its spec.stop can change'
                  fieldPath: .outputs
                - rule: 'has(self.claimName) ? has(oldSelf.claimName) && self.claimName == oldSelf.claimName : !has(oldSelf.claimName)'
                  message: 'cannot be edited: a trial is a record, and only its spec.stop can change'
                  fieldPath: .claimName
              stop:
                type: boolean
                description: Set this to stop the trial by hand. It is the only field that can be edited.
                default: false
            x-kubernetes-validations:
            - rule: 'has(self.index) ? has(oldSelf.index) && self.index == oldSelf.index : !has(oldSelf.index)'
              message: 'cannot be edited: a trial is a record, and only its spec.stop can change'
              fieldPath: .index
            - rule: 'has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)'
              message: 'cannot be edited: a trial is a record, and only its spec.stop can change'
              fieldPath: .parameters
            - rule: has(self.resumeFrom) == has(oldSelf.resumeFrom)
              message: 'cannot be edited: a trial is a record, and only its spec.stop can change'
              fieldPath: .resumeFrom
          status:
            type: object
            description: The trial's progress and results.
            properties:
              phase:
                type: string
                description: Where the trial stands.
                enum:
                - Pending
                - Running
                - Paused
                - Succeeded
                - Stopped
                - Failed
                - Cancelled
              reason:
                type: string
                description: Why it is in that phase, in one word.
                nullable: true
              message:
                type: string
                description: Why it is in that phase, in a sentence.
                nullable: true
              score:
                type: number
                description: The primary metric's best value, its last or the mean of the folds' best, as `objective.scoreBy`
                  says.
                nullable: true
              intervals:
                type: integer
                description: How often the primary metric was reported.
              summary:
                type: string
                description: The parameters in one short line.
                nullable: true
              curve:
                type: object
                description: The primary metric's history.
                properties:
                  values:
                    type: array
                    description: The first 200 reports.
                    items:
                      type: number
                      nullable: true
                  checkpoints:
                    type: array
                    description: Later reports, thinned, each as `[interval, value, best so far, mean so far]`. The last is
                      always kept.
                    items:
                      type: array
                      items:
                        type: number
                        nullable: true
                  bestInterval:
                    type: integer
                    description: Which report was the best, counted from 1.
                    nullable: true
                  finite:
                    type: integer
                    description: How many reports were finite.
                  gap:
                    type: integer
                    description: How many reports in a row, up to the last, were not.
                    nullable: true
                  longestGap:
                    type: integer
                    description: The longest such run that a finite value has ended.
                    nullable: true
                  folds:
                    type: object
                    description: 'The folds, under `scoreBy: folds`.'
                    properties:
                      starts:
                        type: array
                        description: The interval at which each fold after the first began.
                        items:
                          type: integer
                      bests:
                        type: array
                        description: Each fold's best value.
                        items:
                          type: number
                          nullable: true
                    nullable: true
                  tracks:
                    type: array
                    description: How far training had got at each interval.
                    items:
                      type: object
                      description: How far training had got at the curve's intervals, by one measure.
                      required:
                      - name
                      properties:
                        name:
                          type: string
                          description: '`step`, `epoch`, `fold` or the `progressMetric`.'
                        since:
                          type: integer
                          description: The first interval that came with a value.
                        intervals:
                          type: array
                          description: Intervals, thinned.
                          items:
                            type: integer
                        progress:
                          type: array
                          description: The value at each of those.
                          items:
                            type: number
                        offset:
                          type: number
                          description: What is added to the values of a resumed attempt that counts afresh.
                        upcoming:
                          type: number
                          description: A value that was reported ahead of its interval.
                          nullable: true
                    nullable: true
                nullable: true
              metrics:
                type: array
                description: The other metrics that the trial reported.
                items:
                  type: object
                  description: A metric other than the primary one. A null stands for NaN or infinity.
                  required:
                  - name
                  - count
                  properties:
                    name:
                      type: string
                      description: The metric's name.
                    count:
                      type: integer
                      description: How often it was reported.
                    last:
                      type: number
                      description: Its last value.
                      nullable: true
                    min:
                      type: number
                      description: Its lowest value.
                      nullable: true
                    max:
                      type: number
                      description: Its highest value.
                      nullable: true
                    stride:
                      type: integer
                      description: '`values` holds reports number `stride`, 2 x `stride`, and so on.'
                    values:
                      type: array
                      description: Its history, thinned and rounded to six digits.
                      items:
                        type: number
                        nullable: true
                    step:
                      type: number
                      description: The step of its last value.
                      nullable: true
                    withScore:
                      type: boolean
                      description: It was reported with the value that is the trial's score.
                      nullable: true
                    atScore:
                      type: number
                      description: Its value there.
                      nullable: true
                nullable: true
              verdict:
                type: object
                description: Why the early termination policy stopped or paused the trial.
                required:
                - policy
                - interval
                properties:
                  policy:
                    type: string
                    description: The policy's type.
                  interval:
                    type: integer
                    description: The interval at which the trial was judged.
                  value:
                    type: number
                    description: The trial's value there. Unset if it had no finite one.
                    nullable: true
                  threshold:
                    type: number
                    description: The value that it needed.
                    nullable: true
                  progressMetric:
                    type: string
                    description: What trials were compared by, if they report at different rates.
                    nullable: true
                  progress:
                    type: number
                    description: The value of that at which the trial was judged.
                    nullable: true
                nullable: true
              warnings:
                type: array
                description: Reports that were refused or lost, and other things worth a look.
                items:
                  type: string
                nullable: true
              attempt:
                type: integer
                description: The number of the current or last attempt, from 1.
              discardedAttempts:
                type: integer
                description: How many attempts came before the trial was last retried. Their results no longer count.
                nullable: true
              discardedSeconds:
                type: number
                description: What those attempts cost. It is no part of `runningSeconds`.
                nullable: true
              codeVersion:
                type: string
                description: 'Names the code that the last attempt ran: its files or image, its command and its variables.'
                nullable: true
              failures:
                type: integer
                description: How many attempts failed. Evictions do not count.
              exitCode:
                type: integer
                description: The trainer's last exit code.
                nullable: true
              logTail:
                type: string
                description: The end of the trainer's log.
                nullable: true
              outputs:
                type: string
                description: 'The trial''s output folder: a path within the claim or the bucket''s folder, or on this machine.'
                nullable: true
              mlflowRunId:
                type: string
                description: The trial's run on the MLflow server that its metrics are forwarded to.
                nullable: true
              startTime:
                type: string
                description: When the trainer first started.
                format: date-time
                nullable: true
              completionTime:
                type: string
                description: When the trial finished.
                format: date-time
                nullable: true
              runningSeconds:
                type: number
                description: The running time of all attempts that have ended.
              sharedSeconds:
                type: number
                description: The part of `runningSeconds` that is charged to other trials in the same worker.
                nullable: true
              worker:
                type: integer
                description: The number of the worker that ran the last attempt, from 0.
                nullable: true
              spans:
                type: array
                description: When the trainer ran, for the last 20 attempts.
                items:
                  type: object
                  description: A stretch of time in which the trainer ran.
                  required:
                  - start
                  properties:
                    start:
                      type: string
                      description: When the trainer started.
                      format: date-time
                    end:
                      type: string
                      description: When it ended.
                      format: date-time
                      nullable: true
                nullable: true
              bookkeeping:
                type: object
                description: What lets a restarted operator carry on exactly where it left off.
                properties:
                  reports:
                    type: integer
                    description: How many of this attempt's reports the record includes.
                  podUid:
                    type: string
                    description: The one pod whose reports count for this attempt.
                    nullable: true
                  logPosition:
                    type: string
                    description: For the `stdout` source, how far this attempt's log has been read.
                    nullable: true
                  lastStep:
                    type: number
                    description: The last explicit step reported with the primary metric.
                    nullable: true
                  resumedAfterStep:
                    type: number
                    description: This attempt's reports up to this step repeat an earlier attempt's, and are dropped.
                    nullable: true
                  isJoining:
                    type: boolean
                    description: This attempt continues a curve, and has yet to show where.
                    nullable: true
                  repeats:
                    type: integer
                    description: How many more of this attempt's intervals repeat an earlier attempt's.
                    nullable: true
                  inheritedIntervals:
                    type: integer
                    description: How many intervals came from the trial of an earlier sweep that this one continues.
                    nullable: true
                  furthest:
                    type: integer
                    description: The most intervals that the trial had when an attempt was interrupted.
                    nullable: true
                  setbacks:
                    type: integer
                    description: The weight of the interruptions since it last got further.
                    nullable: true
                  logged:
                    type: object
                    description: What the script logged to MLflow under the names of its parameters.
                    additionalProperties:
                      type: string
                    nullable: true
                  sharing:
                    type: object
                    description: How the current attempt shares its worker.
                    required:
                    - trials
                    - mostTrials
                    - since
                    properties:
                      trials:
                        type: integer
                        description: How many trials run there, this one included.
                      mostTrials:
                        type: integer
                        description: The most that ever did.
                      since:
                        type: number
                        description: When that number last changed, in seconds since 1970.
                      ownSeconds:
                        type: number
                        description: The attempt's share of the worker's time until then.
                    nullable: true
                  room:
                    type: integer
                    description: The most trials, this one included, that may be in its worker. It ran out of memory with
                      more.
                    nullable: true
                  firstReportSeconds:
                    type: number
                    description: How long the latest attempt ran before its first report.
                    nullable: true
                  closingSeconds:
                    type: number
                    description: How long it ran on after its last report.
                    nullable: true
                  sparedFor:
                    type: string
                    description: Why the sweep is ending, if it lets this trial run on as its best.
                    nullable: true
                  finishOrder:
                    type: integer
                    description: How many of the sweep's trials finished before this one.
                    nullable: true
                  sweepScore:
                    type: number
                    description: The sweep's best score when this trial finished.
                    nullable: true
                  isSaving:
                    type: boolean
                    description: It has begun to send files, and its last ones have not arrived.
                    nullable: true
                  retryMark:
                    type: integer
                    description: Where the sweep's `retry` stood when this trial finished.
                    nullable: true
                  outlasts:
                    type: string
                    description: Why the sweep had ended when this trial was retried. That ending lets it run.
                    nullable: true
            default:
              phase: Pending
    selectableFields:
    - jsonPath: .status.phase
