"""The public holidays of a country, from the package `holidays`."""

import numpy as np
import pandas as pd

from spotcheck.errors import SpotcheckError
from spotcheck.system.installation import pip_command

YEARS_AHEAD = 20  # a model carries the dates, so that it needs no package to predict


def public_holidays(place: str, times: np.ndarray) -> dict[str, str]:
    """Return the name of each holiday by its ISO date, for a code such as `US` or `DE-BY`."""
    if times.dtype.kind != "M":
        raise SpotcheckError("--holidays needs a time that holds dates, and this one holds numbers.")
    try:
        import holidays
    except ImportError:
        raise SpotcheckError(
            f"--holidays needs the package holidays: {pip_command('install', 'holidays')}"
        ) from None
    country, _, region = place.strip().upper().partition("-")
    years = pd.DatetimeIndex(times).dropna().year
    known = holidays.list_supported_countries()
    if country not in known:
        raise SpotcheckError(f"--holidays takes a country's ISO code, such as US or DE-BY, not {place!r}.")
    if region and region not in known[country]:
        raise SpotcheckError(f"{country} has no region {region!r}. Choose from: {', '.join(known[country])}.")
    span = range(years.min(), years.max() + YEARS_AHEAD)
    calendar = holidays.country_holidays(country, region or None, span, language="en_US")
    return {day.isoformat(): name for day, name in sorted(calendar.items())}
