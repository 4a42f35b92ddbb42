# Generated from operator/sweepjob/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sweepjobs.sweepjob.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sweepjob.dev
  scope: Namespaced
  names:
    kind: SweepJob
    plural: sweepjobs
    singular: sweepjob
    shortNames:
    - sweep
    - sweeps
    - sj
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
    - name: Progress
      type: string
      jsonPath: .status.progress
    - name: Pending
      type: integer
      jsonPath: .status.trials.pending
      priority: 1
    - name: Running
      type: integer
      jsonPath: .status.trials.running
    - name: Succeeded
      type: integer
      jsonPath: .status.trials.succeeded
      priority: 1
    - name: Stopped
      type: integer
      jsonPath: .status.trials.stopped
    - name: Failed
      type: integer
      jsonPath: .status.trials.failed
    - name: Metric
      type: string
      jsonPath: .spec.objective.primaryMetric
      priority: 1
    - name: Best Score
      type: number
      jsonPath: .status.bestTrial.score
    - name: Best Trial
      type: string
      jsonPath: .status.bestTrial.name
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Sampling
      type: string
      jsonPath: .spec.sampling.algorithm
      priority: 1
    - name: Policy
      type: string
      jsonPath: .spec.earlyTermination.type
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: 'A hyperparameter sweep: runs one Job per trial, stops the losers and names the best.'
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
            description: What to search, for how long, and with which training script.
            required:
            - objective
            - searchSpace
            - trial
            properties:
              objective:
                type: object
                description: The metric to optimise.
                required:
                - primaryMetric
                - goal
                properties:
                  primaryMetric:
                    type: string
                    description: The metric's name, exactly as the training script reports it.
                    minLength: 1
                    maxLength: 250
                  goal:
                    type: string
                    description: Whether higher or lower values are better.
                    enum:
                    - maximize
                    - minimize
                  scoreBy:
                    type: string
                    description: Whether a trial's score is the best value that it reported or the last.
                    enum:
                    - best
                    - last
                    default: best
                  target:
                    type: number
                    description: End the sweep once a trial's score is this good. That trial runs on to its end.
              searchSpace:
                type: object
                description: Each parameter's name and the values that it may take. Names hold letters, digits and `_ - .
                  /`.
                minProperties: 1
                maxProperties: 100
                additionalProperties:
                  type: object
                  required:
                  - type
                  properties:
                    type:
                      type: string
                      description: 'One of:

                        - `choice`: One of the listed values.

                        - `constant`: The same value in every trial.

                        - `steps`: `min`, `min + step`, ... up to and including `max`, computed in decimal.

                        - `randint`: An integer from 0 up to, but not including, `upper`.

                        - `uniform`: A real number, spread evenly between `min` and `max`.

                        - `loguniform`: A positive number whose logarithm is spread evenly.

                        - `normal`: A normally distributed number.

                        - `lognormal`: A positive number whose logarithm is normally distributed.

                        - `quniform`: `uniform`, rounded to a multiple of `q`.

                        - `qloguniform`: `loguniform`, rounded to a multiple of `q`.

                        - `qnormal`: `normal`, rounded to a multiple of `q`.

                        - `qlognormal`: `lognormal`, rounded to a multiple of `q`.'
                      enum:
                      - choice
                      - constant
                      - steps
                      - randint
                      - uniform
                      - loguniform
                      - normal
                      - lognormal
                      - quniform
                      - qloguniform
                      - qnormal
                      - qlognormal
                    values:
                      type: array
                      description: Numbers, strings, booleans, nulls, lists or maps. A map's member that is a map with `type`
                        is an expression again, searched only when that map is chosen. For `choice`.
                      minItems: 1
                      maxItems: 1000
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                    value:
                      description: The value. For `constant`.
                      x-kubernetes-preserve-unknown-fields: true
                    min:
                      type: number
                      description: The lowest value. For `steps`, `uniform`, `loguniform`, `quniform` and `qloguniform`.
                    max:
                      type: number
                      description: The highest value. For `steps`, `uniform`, `loguniform`, `quniform` and `qloguniform`.
                    step:
                      type: number
                      description: The gap between two values. If unset, 1. For `steps`.
                      minimum: 0
                      exclusiveMinimum: true
                    upper:
                      type: integer
                      description: One more than the highest value. For `randint`.
                      minimum: 1
                      maximum: 9007199254740992
                    logMin:
                      type: number
                      description: The natural logarithm of the lowest value, as Azure ML writes it. Instead of `min`. For
                        `loguniform` and `qloguniform`.
                      minimum: -700
                      maximum: 700
                    logMax:
                      type: number
                      description: The natural logarithm of the highest value. Instead of `max`. For `loguniform` and `qloguniform`.
                      minimum: -700
                      maximum: 700
                    mu:
                      type: number
                      description: The mean of the normal distribution. For `normal`, `lognormal`, `qnormal` and `qlognormal`.
                    sigma:
                      type: number
                      description: The standard deviation of the normal distribution. For `normal`, `lognormal`, `qnormal`
                        and `qlognormal`.
                      minimum: 0
                      exclusiveMinimum: true
                    q:
                      type: number
                      description: Values are rounded to a multiple of this; past a bound, to the nearest multiple inside
                        it. For `quniform`, `qloguniform`, `qnormal` and `qlognormal`.
                      minimum: 0
                      exclusiveMinimum: true
                  x-kubernetes-validations:
                  - rule: '!has(dyn(self).values) || self.type in [''choice'']'
                    message: 'values goes only with type choice: remove it, or change the type'
                    fieldPath: .values
                  - rule: has(dyn(self).values) || !(self.type in ['choice'])
                    message: 'values is required with type choice: add it'
                    fieldPath: .values
                  - rule: '!has(dyn(self).value) || self.type in [''constant'']'
                    message: 'value goes only with type constant: remove it, or change the type'
                    fieldPath: .value
                  - rule: '!has(dyn(self).min) || self.type in [''steps'', ''uniform'', ''loguniform'', ''quniform'', ''qloguniform'']'
                    message: 'min goes only with type steps, uniform, loguniform, quniform or qloguniform: remove it, or change
                      the type'
                    fieldPath: .min
                  - rule: has(dyn(self).min) || !(self.type in ['steps', 'uniform', 'quniform'])
                    message: 'min is required with type steps, uniform or quniform: add it'
                    fieldPath: .min
                  - rule: '!has(dyn(self).max) || self.type in [''steps'', ''uniform'', ''loguniform'', ''quniform'', ''qloguniform'']'
                    message: 'max goes only with type steps, uniform, loguniform, quniform or qloguniform: remove it, or change
                      the type'
                    fieldPath: .max
                  - rule: has(dyn(self).max) || !(self.type in ['steps', 'uniform', 'quniform'])
                    message: 'max is required with type steps, uniform or quniform: add it'
                    fieldPath: .max
                  - rule: '!has(dyn(self).step) || self.type in [''steps'']'
                    message: 'step goes only with type steps: remove it, or change the type'
                    fieldPath: .step
                  - rule: '!has(dyn(self).upper) || self.type in [''randint'']'
                    message: 'upper goes only with type randint: remove it, or change the type'
                    fieldPath: .upper
                  - rule: has(dyn(self).upper) || !(self.type in ['randint'])
                    message: 'upper is required with type randint: add it'
                    fieldPath: .upper
                  - rule: '!has(dyn(self).logMin) || self.type in [''loguniform'', ''qloguniform'']'
                    message: 'logMin goes only with type loguniform or qloguniform: remove it, or change the type'
                    fieldPath: .logMin
                  - rule: '!has(dyn(self).logMax) || self.type in [''loguniform'', ''qloguniform'']'
                    message: 'logMax goes only with type loguniform or qloguniform: remove it, or change the type'
                    fieldPath: .logMax
                  - rule: '!has(dyn(self).mu) || self.type in [''normal'', ''lognormal'', ''qnormal'', ''qlognormal'']'
                    message: 'mu goes only with type normal, lognormal, qnormal or qlognormal: remove it, or change the type'
                    fieldPath: .mu
                  - rule: has(dyn(self).mu) || !(self.type in ['normal', 'lognormal', 'qnormal', 'qlognormal'])
                    message: 'mu is required with type normal, lognormal, qnormal or qlognormal: add it'
                    fieldPath: .mu
                  - rule: '!has(dyn(self).sigma) || self.type in [''normal'', ''lognormal'', ''qnormal'', ''qlognormal'']'
                    message: 'sigma goes only with type normal, lognormal, qnormal or qlognormal: remove it, or change the
                      type'
                    fieldPath: .sigma
                  - rule: has(dyn(self).sigma) || !(self.type in ['normal', 'lognormal', 'qnormal', 'qlognormal'])
                    message: 'sigma is required with type normal, lognormal, qnormal or qlognormal: add it'
                    fieldPath: .sigma
                  - rule: '!has(dyn(self).q) || self.type in [''quniform'', ''qloguniform'', ''qnormal'', ''qlognormal'']'
                    message: 'q goes only with type quniform, qloguniform, qnormal or qlognormal: remove it, or change the
                      type'
                    fieldPath: .q
                  - rule: has(dyn(self).q) || !(self.type in ['quniform', 'qloguniform', 'qnormal', 'qlognormal'])
                    message: 'q is required with type quniform, qloguniform, qnormal or qlognormal: add it'
                    fieldPath: .q
                  - rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    message: 'min is above max: swap them'
                    fieldPath: .min
                  - rule: '!has(self.logMin) || !has(self.logMax) || self.logMin <= self.logMax'
                    message: 'logMin is above logMax: swap them'
                    fieldPath: .logMin
                  - rule: '!(self.type in [''loguniform'', ''qloguniform'']) || has(self.min) == has(self.max) && has(self.logMin)
                      == has(self.logMax) && has(self.min) != has(self.logMin)'
                    message: give either min and max, or logMin and logMax
                  - rule: '!(self.type in [''loguniform'', ''qloguniform'']) || !has(self.min) || self.min > 0.0'
                    message: min must be above 0; if these are exponents, call them logMin and logMax
                    fieldPath: .min
                x-kubernetes-validations:
                - rule: '!self.exists(name, !name.matches(r''^[A-Za-z0-9_./-]{1,63}$''))'
                  message: 'a parameter has a bad name: use up to 63 letters, digits and _ - . /'
                  messageExpression: '''parameter %s has a bad name: use up to 63 letters, digits and _ - . /''.format([self.filter(name,
                    !name.matches(r''^[A-Za-z0-9_./-]{1,63}$''))[0]])'
              sampling:
                type: object
                description: How each trial's parameters are chosen.
                properties:
                  algorithm:
                    type: string
                    description: '`bayesian` learns from earlier trials, `sobol` spreads trials more evenly than `random`,
                      and `grid` runs every combination of a finite space.'
                    enum:
                    - random
                    - sobol
                    - grid
                    - bayesian
                    default: bayesian
                  seed:
                    type: integer
                    description: Makes the draws repeatable. If unset, one is drawn and kept in `status.seed`.
                    minimum: 0
                    maximum: 9007199254740992
                  initialParameters:
                    type: array
                    description: Sets of parameters to run before any is drawn.
                    maxItems: 100
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    default: []
                default:
                  algorithm: bayesian
                  initialParameters: []
              earlyTermination:
                type: object
                required:
                - type
                properties:
                  type:
                    type: string
                    description: 'One of:

                      - `bandit`: Stops a trial that trails the leader by more than a slack.

                      - `median`: Stops a trial whose score is worse than the median of all trials'' running means.

                      - `truncation`: Stops the worst share of the trials at each judged interval.

                      - `asha`: Asynchronous successive halving: keeps only the best share of the trials at each rung.

                      - `adaptive`: Learns from the sweep''s own curves when a trial''s time is better spent on another.'
                    enum:
                    - bandit
                    - median
                    - truncation
                    - asha
                    - adaptive
                  evaluationInterval:
                    type: integer
                    description: Trials are judged at every this-many reports of the primary metric.
                    default: 1
                    minimum: 1
                    maximum: 1000000000
                  delayEvaluation:
                    type: integer
                    description: No trial is judged before it has made this many reports.
                    default: 0
                    minimum: 0
                    maximum: 1000000000
                  minTrials:
                    type: integer
                    description: A trial is judged at an interval only once this many trials, itself included, have reached
                      it.
                    default: 2
                    minimum: 1
                    maximum: 20000
                  slackFactor:
                    type: number
                    description: 'The slack as a ratio: 0.1 stops trials below the leader''s score divided by 1.1. For `bandit`.'
                    minimum: 0
                  slackAmount:
                    type: number
                    description: The slack in the metric's own units. Instead of `slackFactor`. For `bandit`.
                    minimum: 0
                  truncationPercentage:
                    type: integer
                    description: The share of trials to stop. For `truncation`.
                    minimum: 1
                    maximum: 99
                  excludeFinishedTrials:
                    type: boolean
                    description: Compare only with trials that have not finished. If unset, false. For `truncation`.
                  reductionFactor:
                    type: integer
                    description: One in this many trials passes a rung, and each rung lies this many times further than the
                      last. If unset, 3. For `asha`.
                    minimum: 2
                    maximum: 100
                x-kubernetes-validations:
                - rule: '!has(dyn(self).slackFactor) || self.type in [''bandit'']'
                  message: 'slackFactor goes only with type bandit: remove it, or change the type'
                  fieldPath: .slackFactor
                - rule: '!has(dyn(self).slackAmount) || self.type in [''bandit'']'
                  message: 'slackAmount goes only with type bandit: remove it, or change the type'
                  fieldPath: .slackAmount
                - rule: '!has(dyn(self).truncationPercentage) || self.type in [''truncation'']'
                  message: 'truncationPercentage goes only with type truncation: remove it, or change the type'
                  fieldPath: .truncationPercentage
                - rule: has(dyn(self).truncationPercentage) || !(self.type in ['truncation'])
                  message: 'truncationPercentage is required with type truncation: add it'
                  fieldPath: .truncationPercentage
                - rule: '!has(dyn(self).excludeFinishedTrials) || self.type in [''truncation'']'
                  message: 'excludeFinishedTrials goes only with type truncation: remove it, or change the type'
                  fieldPath: .excludeFinishedTrials
                - rule: '!has(dyn(self).reductionFactor) || self.type in [''asha'']'
                  message: 'reductionFactor goes only with type asha: remove it, or change the type'
                  fieldPath: .reductionFactor
                - rule: self.type != 'bandit' || has(self.slackFactor) != has(self.slackAmount)
                  message: give exactly one of slackFactor and slackAmount
                description: The policy that stops losing trials. If unset, every trial runs to its end.
              limits:
                type: object
                description: What the sweep may spend. Raising the limit that ended a sweep continues it.
                properties:
                  maxTotalTrials:
                    type: integer
                    description: How many trials to run. Optional for a grid.
                    minimum: 1
                    maximum: 20000
                  maxConcurrentTrials:
                    type: integer
                    description: How many trials run at once. If unset, 4 for `bayesian` and otherwise all, up to 1,000.
                    minimum: 1
                    maximum: 1000
                  timeout:
                    type: string
                    description: Cancel all trials after this long, time spent suspended excluded. Reads like `90s` or `1h30m`.
                    maxLength: 48
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                      message: 'is not a duration: write it like 90s, 1h30m or 2d'
                  trialTimeout:
                    type: string
                    description: Stop a trial after this much running time.
                    maxLength: 48
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                      message: 'is not a duration: write it like 90s, 1h30m or 2d'
                  maxFailedTrials:
                    type: integer
                    description: Fail the sweep once more trials than this have failed. If unset, when the first five all
                      fail.
                    minimum: 0
                    maximum: 20000
                  patience:
                    type: object
                    description: End the sweep when its best score has stopped improving.
                    required:
                    - trials
                    properties:
                      trials:
                        type: integer
                        description: How many trials in a row may finish with no gain.
                        minimum: 1
                        maximum: 20000
                      minDelta:
                        type: number
                        description: The least improvement that counts as a gain.
                        default: 0
                        minimum: 0
                default: {}
                x-kubernetes-validations:
                - rule: '!has(self.timeout) || self.timeout.matches(''[1-9]'')'
                  message: timeout must be longer than 0; leave it out for no limit
                  fieldPath: .timeout
                - rule: '!has(self.trialTimeout) || self.trialTimeout.matches(''[1-9]'')'
                  message: trialTimeout must be longer than 0; leave it out for no limit
                  fieldPath: .trialTimeout
              metrics:
                type: object
                description: How trials report their metrics.
                properties:
                  source:
                    type: string
                    description: 'Where the training script puts its metrics: JSON lines in `$SWEEP_METRICS_FILE`, MLflow
                      calls, TensorBoard event files, or its log.'
                    enum:
                    - push
                    - mlflow
                    - tensorboard
                    - stdout
                    default: push
                  channel:
                    type: string
                    description: 'How the sidecar reaches the operator: directly, or through an annotation on its own pod.'
                    enum:
                    - http
                    - annotation
                    default: http
                  patterns:
                    type: array
                    description: 'For `stdout`: regular expressions that find metrics in log lines.'
                    minItems: 1
                    maxItems: 20
                    items:
                      type: string
                      maxLength: 500
                  path:
                    type: string
                    description: 'For `tensorboard`: the folder that the script writes event files to.'
                    minLength: 1
                    maxLength: 1000
                  forwardTo:
                    type: string
                    description: 'For `mlflow`: a tracking server that also receives everything.'
                    pattern: ^https?://
                    maxLength: 2000
                default:
                  source: push
                  channel: http
                x-kubernetes-validations:
                - rule: '!has(self.patterns) || self.source == ''stdout'''
                  message: 'patterns needs source: stdout'
                  fieldPath: .patterns
                - rule: '!has(self.path) || self.source == ''tensorboard'''
                  message: 'path needs source: tensorboard'
                  fieldPath: .path
                - rule: '!has(self.forwardTo) || self.source == ''mlflow'''
                  message: 'forwardTo needs source: mlflow'
                  fieldPath: .forwardTo
              trial:
                type: object
                description: What one trial runs.
                properties:
                  template:
                    type: object
                    description: An ordinary pod template. An edit applies to trials yet to start.
                    required:
                    - spec
                    properties:
                      metadata:
                        type: object
                        description: The pod's labels and annotations.
                        x-kubernetes-preserve-unknown-fields: true
                      spec:
                        type: object
                        description: 'The pod''s spec: see `kubectl explain pod.spec`.'
                        required:
                        - containers
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          containers:
                            type: array
                            description: The trainer, and any containers that run beside it.
                            minItems: 1
                            maxItems: 100
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                name:
                                  type: string
                                  description: The container's name.
                                  maxLength: 63
                  container:
                    type: string
                    description: The name of the container that trains. If unset, the first.
                    minLength: 1
                    maxLength: 63
                  arguments:
                    type: string
                    description: 'How parameters are appended to the command: `flags` as `--NAME=VALUE`, `hydra` as `NAME=VALUE`.
                      `auto` is `flags` if the template names no parameter, and `none` if it names all.'
                    enum:
                    - auto
                    - flags
                    - hydra
                    - none
                    default: auto
                  jobMetadata:
                    type: object
                    description: Labels and annotations for each trial's Job.
                    properties:
                      labels:
                        type: object
                        description: Labels, such as Kueue's `kueue.x-k8s.io/queue-name`.
                        maxProperties: 64
                        additionalProperties:
                          type: string
                      annotations:
                        type: object
                        description: Annotations.
                        maxProperties: 64
                        additionalProperties:
                          type: string
                  retries:
                    type: integer
                    description: How often a trial that fails is run again. Evictions are always rerun, and do not count.
                    default: 0
                    minimum: 0
                    maximum: 100
                  resumes:
                    type: boolean
                    description: The script continues from a checkpoint in `$SWEEP_OUTPUT_DIR`, so a new attempt continues
                      the curve.
                    default: false
                  nodes:
                    type: integer
                    description: How many pods train one trial together.
                    default: 1
                    minimum: 1
                    maximum: 256
                  outputs:
                    type: object
                    description: Where trials keep their files.
                    required:
                    - claimName
                    properties:
                      claimName:
                        type: string
                        description: A PersistentVolumeClaim on which each trial gets a folder, as `$SWEEP_OUTPUT_DIR`.
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        maxLength: 253
                  code:
                    type: object
                    description: A folder of code that trials start in.
                    required:
                    - configMapName
                    properties:
                      configMapName:
                        type: string
                        description: The ConfigMap that holds the folder. `sweepjob submit --code` makes it and sets this
                          field.
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        maxLength: 253
                required:
                - template
                x-kubernetes-validations:
                - rule: '!has(self.container) || self.template.spec.containers.exists(each, each.name == self.container)'
                  message: 'the template has no container of this name: give the name of the one that trains'
                  fieldPath: .container
              warmStart:
                type: object
                description: Finished sweeps to learn from.
                properties:
                  parents:
                    type: array
                    description: The sweeps' names.
                    minItems: 1
                    maxItems: 5
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      maxLength: 253
                  selector:
                    type: object
                    description: 'Labels: the five newest finished sweeps that carry them all. Instead of `parents`.'
                    minProperties: 1
                    maxProperties: 16
                    additionalProperties:
                      type: string
                  compareCurves:
                    type: boolean
                    description: Let the early termination policy compare trials with the parents' too.
                    default: true
                  resumeTrials:
                    type: array
                    description: Names of the parents' trials to continue from their output folders, before any other starts.
                    maxItems: 100
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      maxLength: 253
                x-kubernetes-validations:
                - rule: has(self.parents) != has(self.selector)
                  message: give exactly one of parents and selector
              suspend:
                type: boolean
                description: Start no new trials. Running ones go on.
                default: false
              cancel:
                type: boolean
                description: Cancel all trials and end the sweep for good. Its results stay.
                default: false
              ttlAfterFinished:
                type: string
                description: Delete the sweep and its trials this long after it ends. If unset, never.
                maxLength: 48
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                  message: 'is not a duration: write it like 90s, 1h30m or 2d'
            x-kubernetes-validations:
            - rule: has(self.limits.maxTotalTrials) || self.sampling.algorithm == 'grid'
              message: limits.maxTotalTrials is required unless sampling.algorithm is grid
              fieldPath: .limits.maxTotalTrials
            - rule: self.sampling.algorithm != 'grid' || !self.searchSpace.exists(name, self.searchSpace[name].type in ['uniform',
                'loguniform', 'normal', 'lognormal', 'qnormal', 'qlognormal'] && !(has(self.searchSpace[name].min) && self.searchSpace[name].?min
                == self.searchSpace[name].?max) && !(has(self.searchSpace[name].logMin) && self.searchSpace[name].?logMin
                == self.searchSpace[name].?logMax))
              message: 'a parameter has endless values, which a grid cannot list: use choice, steps, randint or quniform'
              messageExpression: '''parameter %s has endless values, which a grid cannot list: use choice, steps, randint
                or quniform''.format([self.searchSpace.filter(name, self.searchSpace[name].type in [''uniform'', ''loguniform'',
                ''normal'', ''lognormal'', ''qnormal'', ''qlognormal''] && !(has(self.searchSpace[name].min) && self.searchSpace[name].?min
                == self.searchSpace[name].?max) && !(has(self.searchSpace[name].logMin) && self.searchSpace[name].?logMin
                == self.searchSpace[name].?logMax))[0]])'
              fieldPath: .searchSpace
            - rule: self.cancel || !oldSelf.cancel
              message: 'a cancelled sweep cannot be continued: make a new one'
              fieldPath: .cancel
            - rule: 'has(self.objective) ? has(oldSelf.objective) && self.objective == oldSelf.objective : !has(oldSelf.objective)'
              message: 'objective cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .objective
            - rule: 'has(self.searchSpace) ? has(oldSelf.searchSpace) && self.searchSpace == oldSelf.searchSpace : !has(oldSelf.searchSpace)'
              message: 'searchSpace cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .searchSpace
            - rule: 'has(self.sampling) ? has(oldSelf.sampling) && self.sampling == oldSelf.sampling : !has(oldSelf.sampling)'
              message: 'sampling cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .sampling
            - rule: 'has(self.earlyTermination) ? has(oldSelf.earlyTermination) && self.earlyTermination == oldSelf.earlyTermination
                : !has(oldSelf.earlyTermination)'
              message: 'earlyTermination cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .earlyTermination
            - rule: 'has(self.metrics) ? has(oldSelf.metrics) && self.metrics == oldSelf.metrics : !has(oldSelf.metrics)'
              message: 'metrics cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .metrics
            - rule: 'has(self.trial.container) ? has(oldSelf.trial.container) && self.trial.container == oldSelf.trial.container
                : !has(oldSelf.trial.container)'
              message: 'trial.container cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.container
            - rule: 'has(self.trial.arguments) ? has(oldSelf.trial.arguments) && self.trial.arguments == oldSelf.trial.arguments
                : !has(oldSelf.trial.arguments)'
              message: 'trial.arguments cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.arguments
            - rule: 'has(self.trial.jobMetadata) ? has(oldSelf.trial.jobMetadata) && self.trial.jobMetadata == oldSelf.trial.jobMetadata
                : !has(oldSelf.trial.jobMetadata)'
              message: 'trial.jobMetadata cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.jobMetadata
            - rule: 'has(self.trial.retries) ? has(oldSelf.trial.retries) && self.trial.retries == oldSelf.trial.retries :
                !has(oldSelf.trial.retries)'
              message: 'trial.retries cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.retries
            - rule: 'has(self.trial.resumes) ? has(oldSelf.trial.resumes) && self.trial.resumes == oldSelf.trial.resumes :
                !has(oldSelf.trial.resumes)'
              message: 'trial.resumes cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.resumes
            - rule: 'has(self.trial.nodes) ? has(oldSelf.trial.nodes) && self.trial.nodes == oldSelf.trial.nodes : !has(oldSelf.trial.nodes)'
              message: 'trial.nodes cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.nodes
            - rule: 'has(self.trial.outputs) ? has(oldSelf.trial.outputs) && self.trial.outputs == oldSelf.trial.outputs :
                !has(oldSelf.trial.outputs)'
              message: 'trial.outputs cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template
                can): make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.outputs
            - rule: 'has(self.trial.code) ? has(oldSelf.trial.code) && self.trial.code == oldSelf.trial.code : !has(oldSelf.trial.code)'
              message: 'trial.code cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .trial.code
            - rule: 'has(self.warmStart) ? has(oldSelf.warmStart) && self.warmStart == oldSelf.warmStart : !has(oldSelf.warmStart)'
              message: 'warmStart cannot be edited (only limits, suspend, cancel, ttlAfterFinished and trial.template can):
                make a new sweep, which can learn from this one by warmStart'
              fieldPath: .warmStart
          status:
            type: object
            description: The sweep's progress and its best trial.
            properties:
              phase:
                type: string
                description: Where the sweep stands.
                enum:
                - Pending
                - Running
                - Suspended
                - Succeeded
                - Failed
                - Cancelled
              reason:
                type: string
                description: Why it ended or is held up, in one word.
              message:
                type: string
                description: Why it ended or is held up, in a sentence.
              progress:
                type: string
                description: Finished trials out of those planned, such as `12/40`.
              trials:
                type: object
                description: How many trials are in each phase.
                properties:
                  total:
                    type: integer
                    description: All trials made so far.
                  pending:
                    type: integer
                    description: Waiting to start.
                  running:
                    type: integer
                    description: Training.
                  paused:
                    type: integer
                    description: Set aside by the `adaptive` policy.
                  succeeded:
                    type: integer
                    description: Ran to their end.
                  stopped:
                    type: integer
                    description: Stopped early by the policy, by `trialTimeout` or by hand.
                  failed:
                    type: integer
                    description: Crashed, or never reported the primary metric.
                  cancelled:
                    type: integer
                    description: Cut short by the end of the sweep.
              bestTrial:
                type: object
                description: The trial with the best score.
                required:
                - name
                - phase
                - score
                - interval
                - parameters
                properties:
                  name:
                    type: string
                    description: The SweepTrial's name.
                  phase:
                    type: string
                    description: Its phase.
                    enum:
                    - Pending
                    - Running
                    - Paused
                    - Succeeded
                    - Stopped
                    - Failed
                    - Cancelled
                  score:
                    type: number
                    description: Its score.
                  interval:
                    type: integer
                    description: Which report gave that score, counted from 1.
                  parameters:
                    type: object
                    description: Its parameters.
                    x-kubernetes-preserve-unknown-fields: true
                  outputs:
                    type: string
                    description: 'Its output folder: a path within `trial.outputs.claimName`, or on this machine for a local
                      sweep.'
                x-kubernetes-map-type: atomic
              seed:
                type: integer
                description: The seed that parameters are drawn with.
              parents:
                type: array
                description: The sweeps that `warmStart` resolved to.
                items:
                  type: string
              startTime:
                type: string
                description: When the sweep started.
                format: date-time
              completionTime:
                type: string
                description: When the sweep ended.
                format: date-time
              activeSeconds:
                type: number
                description: Time counted toward `limits.timeout` before `activeSince`.
              activeSince:
                type: string
                description: Since when time has been counting toward `limits.timeout`. Unset while suspended or finished.
                format: date-time
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes.
              conditions:
                type: array
                description: '`Complete`, `Failed` and `Stalled`.'
                items:
                  type: object
                  description: A standard Kubernetes condition.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                      description: '`Complete` and `Failed` tell how the sweep ended. `Stalled` names what holds it up.'
                      enum:
                      - Complete
                      - Failed
                      - Stalled
                    status:
                      type: string
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                      description: The cause, in one word.
                    message:
                      type: string
                      description: The cause, in a sentence.
                    lastTransitionTime:
                      type: string
                      description: When `status` last changed.
                      format: date-time
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that this condition describes.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            default:
              phase: Pending
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: 'metadata.name is longer than 63 characters: shorten it'
