"""Plain data: as users write it, as Kubernetes stores it and as a training script receives it."""

from typing import Any

Json = Any
