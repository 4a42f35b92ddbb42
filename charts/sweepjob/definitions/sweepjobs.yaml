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
                    description: Whether a trial's score is the best value that it reported or the last. With `folds`, each
                      restart of `step` begins a fold, and the score is the mean of the folds' best values.
                    enum:
                    - best
                    - last
                    - folds
                    default: best
                  progressMetric:
                    type: string
                    description: A metric that says how far training has got, such as epochs or tokens, or `step`. The policy
                      compares trials at equal values of it. If unset, the sweep notices unequal rates of reporting from `epoch`
                      or `step`.
                    minLength: 1
                    maxLength: 250
                    nullable: true
                  target:
                    type: number
                    description: End the sweep once a trial's score is this good. That trial runs on to its end.
                    nullable: true
                x-kubernetes-validations:
                - rule: 'has(self.primaryMetric) ? has(oldSelf.primaryMetric) && self.primaryMetric == oldSelf.primaryMetric
                    : !has(oldSelf.primaryMetric)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .primaryMetric
                - rule: 'has(self.goal) ? has(oldSelf.goal) && self.goal == oldSelf.goal : !has(oldSelf.goal)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .goal
                - rule: 'has(self.scoreBy) ? has(oldSelf.scoreBy) && self.scoreBy == oldSelf.scoreBy : !has(oldSelf.scoreBy)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .scoreBy
                - rule: 'has(self.progressMetric) ? has(oldSelf.progressMetric) && self.progressMetric == oldSelf.progressMetric
                    : !has(oldSelf.progressMetric)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .progressMetric
                - rule: 'has(self.target) ? has(oldSelf.target) && self.target == oldSelf.target : !has(oldSelf.target)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .target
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
                    style:
                      type: string
                      description: 'How a boolean, null or list is appended as a flag, also inside a map. `value`: `--x=true`.
                        `switch`: `--x` or nothing. `negatable`: `--x` or `--no-x`. `spread`: `--x 64 32`. All but `value`
                        pass nothing for null. For `choice` and `constant`.'
                      enum:
                      - value
                      - switch
                      - negatable
                      - spread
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
                  - rule: '!has(dyn(self).style) || self.type in [''choice'', ''constant'']'
                    message: 'style goes only with type choice or constant: remove it, or change the type'
                    fieldPath: .style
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
                - rule: oldSelf.exists(name, name in self)
                  message: 'none of the stored sweep''s parameters is left, so its trials would teach nothing: make a new
                    sweep'
                x-kubernetes-map-type: atomic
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
                    nullable: true
                  initialParameters:
                    type: array
                    description: Sets of parameters to run before any is drawn.
                    maxItems: 100
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    default: []
                  earlierValues:
                    type: object
                    description: 'For parameters that were added to the sweep: the values that the trials from before ran
                      with.'
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                default:
                  algorithm: bayesian
                  initialParameters: []
                x-kubernetes-validations:
                - rule: 'has(self.algorithm) ? has(oldSelf.algorithm) && self.algorithm == oldSelf.algorithm : !has(oldSelf.algorithm)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .algorithm
                - rule: 'has(self.seed) ? has(oldSelf.seed) && self.seed == oldSelf.seed : !has(oldSelf.seed)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .seed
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
                - rule: 'has(self.type) ? has(oldSelf.type) && self.type == oldSelf.type : !has(oldSelf.type)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .type
                - rule: 'has(self.evaluationInterval) ? has(oldSelf.evaluationInterval) && self.evaluationInterval == oldSelf.evaluationInterval
                    : !has(oldSelf.evaluationInterval)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .evaluationInterval
                - rule: 'has(self.delayEvaluation) ? has(oldSelf.delayEvaluation) && self.delayEvaluation == oldSelf.delayEvaluation
                    : !has(oldSelf.delayEvaluation)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .delayEvaluation
                - rule: 'has(self.minTrials) ? has(oldSelf.minTrials) && self.minTrials == oldSelf.minTrials : !has(oldSelf.minTrials)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .minTrials
                - rule: 'has(self.slackFactor) ? has(oldSelf.slackFactor) && self.slackFactor == oldSelf.slackFactor : !has(oldSelf.slackFactor)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .slackFactor
                - rule: 'has(self.slackAmount) ? has(oldSelf.slackAmount) && self.slackAmount == oldSelf.slackAmount : !has(oldSelf.slackAmount)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .slackAmount
                - rule: 'has(self.truncationPercentage) ? has(oldSelf.truncationPercentage) && self.truncationPercentage ==
                    oldSelf.truncationPercentage : !has(oldSelf.truncationPercentage)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .truncationPercentage
                - rule: 'has(self.excludeFinishedTrials) ? has(oldSelf.excludeFinishedTrials) && self.excludeFinishedTrials
                    == oldSelf.excludeFinishedTrials : !has(oldSelf.excludeFinishedTrials)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .excludeFinishedTrials
                - rule: 'has(self.reductionFactor) ? has(oldSelf.reductionFactor) && self.reductionFactor == oldSelf.reductionFactor
                    : !has(oldSelf.reductionFactor)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .reductionFactor
                description: The policy that stops losing trials. If unset, every trial runs to its end.
                nullable: true
              limits:
                type: object
                description: What the sweep may spend. Raising the limit that ended a sweep continues it.
                properties:
                  maxTotalTrials:
                    type: integer
                    description: How many trials to run. Optional for a grid.
                    minimum: 1
                    maximum: 20000
                    nullable: true
                  maxConcurrentTrials:
                    type: integer
                    description: How many trials run at once. If unset, as many as the `workers` hold. With none, 4 for `bayesian`
                      and otherwise all, up to 1,000.
                    minimum: 1
                    maximum: 1000
                    nullable: true
                  timeout:
                    type: string
                    description: Cancel all trials after this long, time spent suspended excluded. Reads like `90s` or `1h30m`.
                    maxLength: 48
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                      message: 'is not a duration: write it like 90s, 1h30m or 2d'
                    nullable: true
                  trialTimeout:
                    type: string
                    description: Stop a trial after this much running time.
                    maxLength: 48
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                      message: 'is not a duration: write it like 90s, 1h30m or 2d'
                    nullable: true
                  silenceTimeout:
                    type: string
                    description: Fail an attempt that has neither reported nor printed for this long.
                    maxLength: 48
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                      message: 'is not a duration: write it like 90s, 1h30m or 2d'
                    nullable: true
                  maxFailedTrials:
                    type: integer
                    description: Fail the sweep once more trials than this have failed. If unset, once five have failed and
                      no trial shows signs of working.
                    minimum: 0
                    maximum: 20000
                    nullable: true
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
                    nullable: true
                default: {}
                x-kubernetes-validations:
                - rule: '!has(self.timeout) || self.timeout.matches(''[1-9]'')'
                  message: timeout must be longer than 0; leave it out for no limit
                  fieldPath: .timeout
                - rule: '!has(self.trialTimeout) || self.trialTimeout.matches(''[1-9]'')'
                  message: trialTimeout must be longer than 0; leave it out for no limit
                  fieldPath: .trialTimeout
                - rule: '!has(self.silenceTimeout) || self.silenceTimeout.matches(''[1-9]'')'
                  message: silenceTimeout must be longer than 0; leave it out for no limit
                  fieldPath: .silenceTimeout
              metrics:
                type: object
                description: How trials report their metrics.
                properties:
                  source:
                    type: string
                    description: 'Where the training script puts its metrics: JSON lines in `$SWEEP_METRICS_FILE`, MLflow
                      calls, TensorBoard event files, `wandb.log`, or its log.'
                    enum:
                    - push
                    - mlflow
                    - tensorboard
                    - stdout
                    - wandb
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
                    nullable: true
                  path:
                    type: string
                    description: 'For `tensorboard`: the folder that the script writes event files to.'
                    minLength: 1
                    maxLength: 1000
                    nullable: true
                  forwardTo:
                    type: string
                    description: 'For `mlflow`: a tracking server that also receives everything.'
                    pattern: ^https?://
                    maxLength: 2000
                    nullable: true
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
                - rule: 'has(self.source) ? has(oldSelf.source) && self.source == oldSelf.source : !has(oldSelf.source)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .source
                - rule: 'has(self.channel) ? has(oldSelf.channel) && self.channel == oldSelf.channel : !has(oldSelf.channel)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .channel
                - rule: 'has(self.patterns) ? has(oldSelf.patterns) && self.patterns == oldSelf.patterns : !has(oldSelf.patterns)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .patterns
                - rule: 'has(self.path) ? has(oldSelf.path) && self.path == oldSelf.path : !has(oldSelf.path)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .path
                - rule: 'has(self.forwardTo) ? has(oldSelf.forwardTo) && self.forwardTo == oldSelf.forwardTo : !has(oldSelf.forwardTo)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .forwardTo
              trial:
                type: object
                description: What one trial runs.
                properties:
                  template:
                    description: An ordinary pod template. An edit applies to trials yet to start.
                    type: object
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
                    nullable: true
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
                    nullable: true
                    x-kubernetes-validations:
                    - rule: 'has(self.labels) ? has(oldSelf.labels) && self.labels == oldSelf.labels : !has(oldSelf.labels)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .labels
                    - rule: 'has(self.annotations) ? has(oldSelf.annotations) && self.annotations == oldSelf.annotations :
                        !has(oldSelf.annotations)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .annotations
                  retries:
                    type: integer
                    description: How often a trial that fails is run again. Evictions do not count.
                    default: 0
                    minimum: 0
                    maximum: 100
                  resumes:
                    type: boolean
                    description: The script continues from a checkpoint among its kept files, so a new attempt continues the
                      curve.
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
                    properties:
                      claimName:
                        type: string
                        description: A PersistentVolumeClaim of yours, on which each trial gets a folder.
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        maxLength: 253
                        nullable: true
                      uri:
                        type: string
                        description: A folder in a bucket, such as `s3://models/sweeps`. Also `gs://`, `az://` and `abfss://`.
                        pattern: ^(s3|gs|az|abfss)://[^/\s]+(/.*)?$
                        maxLength: 1000
                        nullable: true
                      size:
                        type: string
                        description: The size of the claim that the sweep makes for itself, if it has neither of those. If
                          unset, 10Gi.
                        pattern: ^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$
                        maxLength: 20
                        nullable: true
                      keep:
                        type: integer
                        description: How many of the best trials' files stay. If unset, 3 on the sweep's own claim, and all
                          anywhere else.
                        minimum: 0
                        maximum: 1000
                        nullable: true
                      paths:
                        type: array
                        description: Files or folders in the trainer's working folder to keep, besides `outputs` and `$SWEEP_OUTPUT_DIR`.
                        maxItems: 20
                        items:
                          type: string
                          maxLength: 250
                        nullable: true
                    nullable: true
                    x-kubernetes-validations:
                    - rule: '[has(self.claimName), has(self.uri), has(self.size)].filter(given, given).size() <= 1'
                      message: give at most one of claimName, uri and size, which is that of the sweep's own claim
                    - rule: '!has(self.paths) || !self.paths.exists(path, path.matches(r''^/|(^|/)\.\.(/|$)|^(\./*)*$''))'
                      message: give a path within the trainer's working folder, with no .. in it
                      fieldPath: .paths
                    - rule: 'has(self.claimName) ? has(oldSelf.claimName) && self.claimName == oldSelf.claimName : !has(oldSelf.claimName)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .claimName
                    - rule: 'has(self.uri) ? has(oldSelf.uri) && self.uri == oldSelf.uri : !has(oldSelf.uri)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .uri
                    - rule: 'has(self.size) ? has(oldSelf.size) && self.size == oldSelf.size : !has(oldSelf.size)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .size
                    - rule: 'has(self.keep) ? has(oldSelf.keep) && self.keep == oldSelf.keep : !has(oldSelf.keep)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .keep
                    - rule: 'has(self.paths) ? has(oldSelf.paths) && self.paths == oldSelf.paths : !has(oldSelf.paths)'
                      message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                      fieldPath: .paths
                  code:
                    type: object
                    description: A folder of code that trials start in.
                    required:
                    - configMapName
                    properties:
                      configMapName:
                        type: string
                        description: The ConfigMap that holds the folder. `--code` makes it and sets this field. An edit applies
                          to trials yet to start.
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        maxLength: 253
                    nullable: true
                required:
                - template
                x-kubernetes-validations:
                - rule: '!has(self.container) || self.template.spec.containers.exists(each, each.name == self.container)'
                  message: 'the template has no container of this name: give the name of the one that trains'
                  fieldPath: .container
                - rule: 'has(self.container) ? has(oldSelf.container) && self.container == oldSelf.container : !has(oldSelf.container)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .container
                - rule: 'has(self.arguments) ? has(oldSelf.arguments) && self.arguments == oldSelf.arguments : !has(oldSelf.arguments)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .arguments
                - rule: has(self.jobMetadata) == has(oldSelf.jobMetadata)
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .jobMetadata
                - rule: 'has(self.retries) ? has(oldSelf.retries) && self.retries == oldSelf.retries : !has(oldSelf.retries)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .retries
                - rule: 'has(self.resumes) ? has(oldSelf.resumes) && self.resumes == oldSelf.resumes : !has(oldSelf.resumes)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .resumes
                - rule: 'has(self.nodes) ? has(oldSelf.nodes) && self.nodes == oldSelf.nodes : !has(oldSelf.nodes)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .nodes
                - rule: has(self.outputs) == has(oldSelf.outputs)
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .outputs
              workers:
                type: object
                description: Run trials in long-lived pods, which saves their starts and lets them share a GPU. If unset,
                  each gets a Job.
                required:
                - count
                properties:
                  count:
                    type: integer
                    description: How many to make from the template.
                    minimum: 1
                    maximum: 1000
                  trialsEach:
                    description: How many trials each runs at once, up to 32. `auto` finds the number that gives the most
                      progress.
                    default: auto
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - rule: 'type(self) == int ? self >= 1 && self <= 32 : self == ''auto'''
                      message: give auto, or a whole number from 1 to 32
                nullable: true
                x-kubernetes-validations:
                - rule: 'has(self.trialsEach) ? has(oldSelf.trialsEach) && self.trialsEach == oldSelf.trialsEach : !has(oldSelf.trialsEach)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .trialsEach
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
                    nullable: true
                  selector:
                    type: object
                    description: 'Labels: the five newest finished sweeps that carry them all. Instead of `parents`.'
                    minProperties: 1
                    maxProperties: 16
                    additionalProperties:
                      type: string
                    nullable: true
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
                nullable: true
                x-kubernetes-validations:
                - rule: has(self.parents) != has(self.selector)
                  message: give exactly one of parents and selector
                - rule: 'has(self.parents) ? has(oldSelf.parents) && self.parents == oldSelf.parents : !has(oldSelf.parents)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .parents
                - rule: 'has(self.selector) ? has(oldSelf.selector) && self.selector == oldSelf.selector : !has(oldSelf.selector)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .selector
                - rule: 'has(self.compareCurves) ? has(oldSelf.compareCurves) && self.compareCurves == oldSelf.compareCurves
                    : !has(oldSelf.compareCurves)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .compareCurves
                - rule: 'has(self.resumeTrials) ? has(oldSelf.resumeTrials) && self.resumeTrials == oldSelf.resumeTrials :
                    !has(oldSelf.resumeTrials)'
                  message: 'cannot be edited: make a new sweep, with this one as its warmStart'
                  fieldPath: .resumeTrials
              retry:
                type: object
                description: Runs finished trials again from their start, at no charge to `maxTotalTrials`. `sweepjob retry`
                  sets this.
                properties:
                  failed:
                    type: integer
                    description: Raise this number to run all trials again that have failed so far.
                    default: 0
                    minimum: 0
                    maximum: 1000000000
                  trials:
                    type: object
                    description: 'A number for each trial''s index, such as `{"3": 1}`. Raise it to run that trial again.'
                    maxProperties: 20000
                    additionalProperties:
                      type: integer
                      minimum: 0
                      maximum: 1000000000
                    x-kubernetes-validations:
                    - rule: self.all(index, index.matches(r'^(0|[1-9][0-9]{0,4})$'))
                      message: 'name each trial by its index, as in {"3": 1}'
                nullable: true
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
                description: Delete the sweep, its trials and the files on its own claim this long after it ends. If unset,
                  never.
                maxLength: 48
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$')
                  message: 'is not a duration: write it like 90s, 1h30m or 2d'
                nullable: true
            x-kubernetes-validations:
            - rule: has(self.limits.maxTotalTrials) || self.sampling.algorithm == 'grid'
              message: limits.maxTotalTrials is required unless sampling.algorithm is grid
              fieldPath: .limits.maxTotalTrials
            - rule: self.sampling.algorithm != 'grid' || !self.searchSpace.exists(name, self.searchSpace[name].type in ['uniform',
                'loguniform', 'normal', 'lognormal', 'qnormal', 'qlognormal'] && !(has(self.searchSpace[name].min) && self.searchSpace[name].?min
                == self.searchSpace[name].?max) && !(has(self.searchSpace[name].logMin) && self.searchSpace[name].?logMin
                == self.searchSpace[name].?logMax))
              message: 'a parameter has endless values, which a grid cannot list: use choice, steps, randint, quniform or
                qloguniform'
              messageExpression: '''parameter %s has endless values, which a grid cannot list: use choice, steps, randint,
                quniform or qloguniform''.format([self.searchSpace.filter(name, self.searchSpace[name].type in [''uniform'',
                ''loguniform'', ''normal'', ''lognormal'', ''qnormal'', ''qlognormal''] && !(has(self.searchSpace[name].min)
                && self.searchSpace[name].?min == self.searchSpace[name].?max) && !(has(self.searchSpace[name].logMin) &&
                self.searchSpace[name].?logMin == self.searchSpace[name].?logMax))[0]])'
              fieldPath: .searchSpace
            - rule: '!has(self.workers) || self.trial.nodes == 1'
              message: 'a worker is one pod, so it cannot run a trial on several nodes: remove workers or trial.nodes'
              fieldPath: .workers
            - rule: '!has(self.workers) || self.metrics.channel == ''http'''
              message: 'workers get their trials from the operator''s Service: remove workers, or use channel http'
              fieldPath: .workers
            - rule: self.cancel || !oldSelf.cancel
              message: 'a cancelled sweep cannot be continued: make a new one'
              fieldPath: .cancel
            - rule: has(self.objective) == has(oldSelf.objective)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
              fieldPath: .objective
            - rule: has(self.sampling) == has(oldSelf.sampling)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
              fieldPath: .sampling
            - rule: has(self.earlyTermination) == has(oldSelf.earlyTermination)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
              fieldPath: .earlyTermination
            - rule: has(self.metrics) == has(oldSelf.metrics)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
              fieldPath: .metrics
            - rule: has(self.trial) == has(oldSelf.trial)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
              fieldPath: .trial
            - rule: has(self.workers) == has(oldSelf.workers)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
              fieldPath: .workers
            - rule: has(self.warmStart) == has(oldSelf.warmStart)
              message: 'cannot be edited: make a new sweep, with this one as its warmStart'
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
                nullable: true
              message:
                type: string
                description: Why it ended or is held up, in a sentence.
                nullable: true
              warnings:
                type: array
                description: What may make the result differ from the one that was meant, each with its fix.
                items:
                  type: string
                nullable: true
              advice:
                type: string
                description: How the sweep could cost much less.
                nullable: true
              workers:
                type: object
                description: What the workers are doing.
                required:
                - ready
                - trialsEach
                properties:
                  ready:
                    type: integer
                    description: How many are up and take trials.
                  trialsEach:
                    type: integer
                    description: How many trials each is given at once, if its memory allows.
                nullable: true
              preloading:
                type: string
                description: Which libraries trials start with already imported, or why they start fresh.
                nullable: true
              progress:
                type: string
                description: Finished trials out of those planned, such as `12/40`.
                nullable: true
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
                    description: Cut short by the end of the sweep, or left outside its search space by an edit.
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
                  reason:
                    type: string
                    description: Why it is in that phase, such as `Diverged`.
                    nullable: true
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
                    description: 'Its output folder: a path within the claim or the bucket''s folder, or on this machine for
                      a local sweep.'
                    nullable: true
                  codeVersion:
                    type: string
                    description: The code that it ran. Set if the sweep's trials ran more than one version.
                    nullable: true
                nullable: true
                x-kubernetes-map-type: atomic
              outputs:
                type: object
                description: Where the trials' files are on a cluster.
                properties:
                  claimName:
                    type: string
                    description: The claim that the sweep has made for itself. It is deleted with the sweep.
                    nullable: true
                  size:
                    type: string
                    description: That claim's size.
                    nullable: true
                  usedBytes:
                    type: integer
                    description: How much the files take.
                    nullable: true
                  trials:
                    type: array
                    description: The indices of the trials whose files are kept. Unset if all are.
                    items:
                      type: integer
                    nullable: true
                  message:
                    type: string
                    description: Why files are not being kept.
                    nullable: true
                nullable: true
              codeVersions:
                type: array
                description: The last 20 versions of the code that trials ran, the oldest first. Set if there is more than
                  one.
                items:
                  type: object
                  description: One version of the code that trials ran.
                  required:
                  - name
                  - trials
                  properties:
                    name:
                      type: string
                      description: As in a trial's `codeVersion`, or `unknown` for trials that have none.
                    trials:
                      type: integer
                      description: How many trials ran it last.
                nullable: true
              leaders:
                type: array
                description: The indices of the 50 best trials, the best first. Set once more than 1,000 trials have a score.
                items:
                  type: integer
                nullable: true
              seed:
                type: integer
                description: The seed that parameters are drawn with.
                nullable: true
              searchSpace:
                type: object
                description: The search space that trials are being drawn from.
                required:
                - digest
                - drawnBefore
                properties:
                  digest:
                    type: string
                    description: Changes when the space does.
                  drawnBefore:
                    type: integer
                    description: How many trials were drawn before that. Random and Sobol sequences go on from there.
                nullable: true
              origin:
                type: string
                description: The uid that the sweep began with, if it has been restored or imported since.
                nullable: true
              parents:
                type: array
                description: The sweeps that `warmStart` resolved to.
                items:
                  type: string
                nullable: true
              parentTrials:
                type: object
                description: How many of their trials this sweep learns from.
                required:
                - total
                - used
                properties:
                  total:
                    type: integer
                    description: The parents' trials.
                  used:
                    type: integer
                    description: 'Those that the sampler learns from: they have a score, did not fail and lie in this search
                      space.'
                nullable: true
              startTime:
                type: string
                description: When the sweep started.
                format: date-time
                nullable: true
              completionTime:
                type: string
                description: When the sweep ended.
                format: date-time
                nullable: true
              activeSeconds:
                type: number
                description: Time counted toward `limits.timeout` before `activeSince`.
              activeSince:
                type: string
                description: Since when time has been counting toward `limits.timeout`. Unset while suspended or finished.
                format: date-time
                nullable: true
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes.
                nullable: true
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
                      nullable: true
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            default:
              phase: Pending
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: 'metadata.name is longer than 63 characters: shorten it'
