"""Fits a line by gradient descent with momentum, configured by Hydra."""

import hydra

POINTS = [(x / 10, 3 * x / 10 + 1) for x in range(-10, 11)]


@hydra.main(version_base=None, config_path=".", config_name="config")
def main(config):
    slope = offset = slope_speed = offset_speed = 0.0
    for _ in range(config.epochs):
        for x, y in POINTS:
            error = slope * x + offset - y
            slope_speed = config.optimizer.momentum * slope_speed + error * x
            offset_speed = config.optimizer.momentum * offset_speed + error
            slope -= config.optimizer.lr * slope_speed
            offset -= config.optimizer.lr * offset_speed
    return sum((slope * x + offset - y) ** 2 for x, y in POINTS) / len(POINTS)


if __name__ == "__main__":
    main()
