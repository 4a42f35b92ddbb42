_target_: sklearn.neural_network.MLPClassifier
hidden_layer_sizes: [16]
learning_rate_init: 0.001
batch_size: 32
random_state: 0
