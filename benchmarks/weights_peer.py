"""shapiq's estimators on a game given as a table. It runs in shapiq's own environment."""

import json
import sys

import numpy as np
import torch
from shapiq.approximator import RegressionMSR, ShaplEIG

torch.set_num_threads(1)
request = json.load(sys.stdin)
table = np.array(request["table"])
players = len(table).bit_length() - 1


def game(masks: np.ndarray) -> np.ndarray:
    """The table runs from the full coalition to the empty one."""
    return table[~np.asarray(masks, dtype=bool) @ (1 << np.arange(players))] - table[-1]


estimators = {
    "ShaplEIG": ShaplEIG(players, show_progress=False, random_state=0),
    "RegressionMSR": RegressionMSR(players, "SV", random_state=0),
}
found = {name: one.approximate(request["budget"], game) for name, one in estimators.items()}
print(json.dumps({name: [float(v[(at,)]) for at in range(players)] for name, v in found.items()}))
