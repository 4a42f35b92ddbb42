"""The agent in a worker pod. It runs in the trainer's container, on a Python that the init container has put there."""
