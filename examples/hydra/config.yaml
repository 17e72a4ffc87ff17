epochs: 5
optimizer:
  lr: 0.01
  momentum: 0.0
