# Prints two noisy spirals, one for each class, in libsvm's format.
BEGIN {
  srand(1)
  for (i = 0; i < 600; i++) {
    side = i % 2 ? 1 : -1
    radius = rand()
    x = side * radius * cos(10 * radius) + 0.25 * (rand() - 0.5)
    y = side * radius * sin(10 * radius) + 0.25 * (rand() - 0.5)
    print side, "1:" x, "2:" y
  }
}
