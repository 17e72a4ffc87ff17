"""Cross-validates a support vector classifier on scikit-learn's 1,797 handwritten digits."""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--C", type=float, default=1.0)
    parser.add_argument("--gamma", type=float, default=0.01)
    parser.add_argument("--kernel", default="rbf")
    args = parser.parse_args()

    images, labels = load_digits(return_X_y=True)
    model = SVC(C=args.C, gamma=args.gamma, kernel=args.kernel)
    accuracy = cross_val_score(model, images, labels, cv=3).mean()
    print(f"winnow: accuracy={accuracy}")


if __name__ == "__main__":
    main()
