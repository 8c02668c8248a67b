"""Print the seconds a label of `pba_waeber2013`'s update. Run it with that package's Python."""

import random
import time

from pba_waeber2013 import PosteriorDist

TRIALS, LABELS, FLIP = 30, 200, 0.1


def main() -> None:
    random.seed(0)
    start = time.process_time()
    for _ in range(TRIALS):
        target = random.random()
        posterior = PosteriorDist.empty((-target, 1 - target), LABELS)
        for _ in range(LABELS):
            x, index = posterior.median()
            sign = 1 if (x > 0) != (random.random() < FLIP) else -1
            posterior.update(x, index, sign, 1 - FLIP, 1)
    print((time.process_time() - start) / (TRIALS * LABELS))


if __name__ == "__main__":
    main()
