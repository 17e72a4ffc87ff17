"""Trains a small network on scikit-learn's digits, and goes on after an interruption."""

import os
from pathlib import Path
from typing import Any, Dict, Iterator

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

# Loaded once for all trials. The arithmetic is NumPy's, as PyTorch's would start its threads here.
IMAGES, LABELS = load_digits(return_X_y=True)
PARTS = train_test_split((IMAGES / 16).astype("float32"), LABELS, random_state=0)
TRAIN_X, VALID_X, TRAIN_Y, VALID_Y = map(torch.from_numpy, PARTS)


def objective(params: Dict[str, Any]) -> Iterator[Dict[str, Any]]:
    width, dropout = params["model"]["width"], params["model"]["dropout"]
    model = nn.Sequential(
        nn.Linear(64, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, 10)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=params["lr"])
    batches = DataLoader(TensorDataset(TRAIN_X, TRAIN_Y), batch_size=32, shuffle=True)

    checkpoint = Path(os.environ["WINNOW_DIR"]) / "checkpoint.pt"
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        torch.set_rng_state(saved["generator"])
        done = saved["epoch"]
        print(f"going on after epoch {done}")

    for epoch in range(done + 1, params["epochs"] + 1):
        model.train()
        for images, labels in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()

        model.eval()
        with torch.no_grad():
            scores = model(VALID_X)
        # Reported before it is saved, so that an interruption repeats an epoch and never skips one.
        yield {
            "val_loss": nn.functional.cross_entropy(scores, VALID_Y),
            "accuracy": (scores.argmax(1) == VALID_Y).float().mean(),
            "step": epoch,
        }

        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        draft = checkpoint.with_suffix(".new")
        torch.save({**state, "generator": torch.get_rng_state(), "epoch": epoch}, draft)
        draft.replace(checkpoint)  # whole or not at all
