"""Trains a small network to tell three noisy spirals apart."""

import argparse
import math

import torch
from torch import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.001)
parser.add_argument("--width", type=int, default=32)
parser.add_argument("--dropout", type=float, default=0.1)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()


def spirals(count):
    labels, radius = torch.randint(3, (count,)), 0.1 + torch.rand(count)
    angle = 2 * math.pi * (labels / 3 + radius) + 0.4 * torch.randn(count)
    return 2 * torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), labels


torch.manual_seed(0)  # The data is the same for every --seed.
train_x, train_y = spirals(1024)
val_x, val_y = spirals(1024)

torch.manual_seed(args.seed)
model = nn.Sequential(
    nn.Linear(2, args.width),
    nn.ReLU(),
    nn.Linear(args.width, args.width),
    nn.ReLU(),
    nn.Dropout(args.dropout),
    nn.Linear(args.width, 3),
)
optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)
cross_entropy = nn.CrossEntropyLoss()

for epoch in range(1, args.epochs + 1):
    model.train()
    for batch in torch.randperm(len(train_x)).split(128):
        optimizer.zero_grad()
        cross_entropy(model(train_x[batch]), train_y[batch]).backward()
        optimizer.step()

    model.eval()
    with torch.no_grad():
        scores = model(val_x)
    loss, accuracy = cross_entropy(scores, val_y), (scores.argmax(1) == val_y).float().mean()
    print(f"epoch {epoch}  val_loss {loss:.4f}  val_acc {accuracy:.3f}")

torch.save(model.state_dict(), "model.pt")
