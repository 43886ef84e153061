"""Incidents as the fields of a JSON record."""

from typing import Any

from connectors.codecs.records import iso_time
from monitor.drift import Incident


def incident_fields(incident: Incident) -> dict[str, Any]:
    return {
        "feature": incident.feature,
        "kind": incident.kind,
        "magnitude": float(incident.magnitude),
        "change": incident.change,
        "began_index": incident.began_index,
        "began_time": iso_time(incident.began_time),
    }
