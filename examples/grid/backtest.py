"""Backtests a moving-average trading rule on made-up prices, in plain Python."""

import itertools
import math
import random
import statistics
from typing import Any, Dict

_walk = random.Random(0)
_CHANGES = [_walk.gauss(0.001 * math.sin(day / 40), 0.01) for day in range(20_000)]
LOG_PRICES = list(itertools.accumulate(_CHANGES))


def objective(params: Dict[str, Any]) -> Dict[str, float]:
    fast = slow = LOG_PRICES[0]
    position, trades, gains = 0, 0, []
    for today, tomorrow in zip(LOG_PRICES, LOG_PRICES[1:]):
        fast += (today - fast) / params["fast"]
        slow += (today - slow) / params["slow"]
        wanted = position
        if fast - slow > params["enter"]:
            wanted = 1
        elif fast - slow < -params["leave"]:
            wanted = 0
        traded = wanted != position
        gains.append(wanted * (tomorrow - today) - 0.001 * traded)
        position, trades = wanted, trades + traded
    mean = statistics.fmean(gains)
    spread = math.sqrt(statistics.fmean((gain - mean) ** 2 for gain in gains))
    return {"sharpe": math.sqrt(252) * mean / spread, "trades": trades}
