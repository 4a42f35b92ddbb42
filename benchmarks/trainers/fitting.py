"""An ordinary PyTorch loop: the data lies in the host's memory, and the loss is read back once an epoch."""

from collections.abc import Callable

import torch

import epochs


def fit(
    model: torch.nn.Module,
    inputs: torch.Tensor,
    labels: torch.Tensor,
    batch_size: int,
    logits_of: Callable[..., torch.Tensor] = lambda output: output,
) -> None:
    device = epochs.options().device
    optimizer = torch.optim.AdamW(model.to(device).parameters(), lr=1e-4)

    def epoch() -> float:
        for batch in torch.randperm(len(inputs)).split(batch_size):
            with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
                logits = logits_of(model(inputs[batch].to(device)))
                loss = torch.nn.functional.cross_entropy(logits, labels[batch].to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    epochs.run(epoch)
