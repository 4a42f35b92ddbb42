defaults:
  - model: perceptron
  - _self_

epochs: 8
