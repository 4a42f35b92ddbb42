"""What the tests share: real Kubernetes servers, and small helpers to drive them."""
