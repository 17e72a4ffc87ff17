"""Trains a tiny BERT from scratch to say whether most tokens of a sequence are high ones."""

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)

VOCABULARY, LENGTH = 6, 5


def sequences(count):
    rows = torch.randint(VOCABULARY, (count, LENGTH))
    labels = (rows >= VOCABULARY // 2).sum(dim=1) > LENGTH // 2
    return [{"input_ids": row, "label": int(label)} for row, label in zip(rows, labels)]


def accuracy(evaluation):
    return {"accuracy": (evaluation.predictions.argmax(-1) == evaluation.label_ids).mean()}


if __name__ == "__main__":
    [args] = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()

    set_seed(0)  # The data is the same for every --seed.
    train_set, eval_set = sequences(128), sequences(64)

    set_seed(args.seed)
    config = BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.2,
    )
    trainer = Trainer(
        model=BertForSequenceClassification(config),
        args=args,
        train_dataset=train_set,
        eval_dataset=eval_set,
        compute_metrics=accuracy,
    )
    trainer.train()
    trainer.save_model()
