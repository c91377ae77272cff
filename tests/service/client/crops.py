import pandas as pd

from tests import samples

REMARKS = ["fine", 'a 5" gap', "two\nlines", 'said "dry,\n\nvery"', "", "a, b"]


def crops(rows, seed=0):
    X, y = samples.single_label(rows, 3, seed)
    frame = pd.DataFrame(X.round(4), columns=["red", "green", "blue"])
    return frame.assign(
        soil=[("clay", "sand")[i % 2] for i in range(rows)],
        remark=[REMARKS[i % len(REMARKS)] for i in range(rows)],
        crop=y,
    )
