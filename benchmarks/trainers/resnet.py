"""ResNet-18 on images of CIFAR's shape, in batches of `size`."""

import torch
from torchvision.models import resnet18

import epochs
from fitting import fit

IMAGES, CLASSES = 4096, 10
images, labels = torch.randn(IMAGES, 3, 32, 32), torch.randint(CLASSES, [IMAGES])
fit(resnet18(num_classes=CLASSES), images, labels, batch_size=epochs.options().size)
