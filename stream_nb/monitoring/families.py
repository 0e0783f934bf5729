"""Gauges for collectors that compute at scrape time."""

import math
from collections.abc import Mapping

from prometheus_client.core import GaugeMetricFamily

PREFIX = "stream_nb_"


def gauge(name: str, documentation: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(PREFIX + name, documentation, math.nan if value is None else value)


def gauges(name: str, documentation: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(PREFIX + name, documentation, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
