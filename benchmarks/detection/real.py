"""Real streams: quiet through the seasons, and quick on faults that are known or planted."""

from benchmarks import datasets
from benchmarks.figures import Figure, share
from benchmarks.watch import watch

BEIJING_FAULT = 21_900
VICTORIA_WAKES = 17_424
VICTORIA = ("vicprice", "vicdemand", "transfer")
CONTACT_RECORDED = 12_657


def _seasons(reference, stream):
    seen = watch(reference, stream.live())
    yield "Events with the alert on", share(seen.alert_share, at_most=0.02)
    yield "Abstention", share(seen.abstention(), at_most=0.01)


def _beijing(folder):
    stream = datasets.beijing(folder)
    reference = stream.reference()
    yield from _seasons(reference, stream)
    onset = BEIJING_FAULT - stream.reference_rows
    celsius = stream.features["TEMP"]
    faults = {
        "in Fahrenheit": (celsius * 1.8 + 32, 100),
        "stuck at its median": (celsius[: stream.reference_rows].median(), 300),
    }
    for fault, (values, target) in faults.items():
        live = stream.live()
        live["TEMP"] = live["TEMP"].mask(live.index >= BEIJING_FAULT, values)
        delay = watch(reference, live[: onset + 4096]).delay(onset, naming=["TEMP"])
        yield f"Events until `TEMP` {fault} is named", Figure(delay, at_most=target)


def _bikes(folder):
    stream = datasets.bikes(folder)
    yield from _seasons(stream.reference(), stream)


def _electricity(folder):
    stream = datasets.electricity(folder)
    onset = VICTORIA_WAKES - stream.reference_rows
    seen = watch(stream.reference(), stream.live()[: onset + 4096])
    yield (
        "Alerts before Victoria's columns wake",
        Figure(sum(a.index < onset for a in seen.firings), at_most=0),
    )
    yield "Events until one of them is named", Figure(seen.delay(onset, naming=VICTORIA), at_most=64)


def _bank(folder):
    stream = datasets.bank(folder)
    onset = CONTACT_RECORDED - stream.reference_rows
    seen = watch(stream.reference(), stream.live()[: onset + 4096])
    yield "Events until `contact` is named", Figure(seen.delay(onset, naming=["contact"]), at_most=64)


STREAMS = {"beijing": _beijing, "bikes": _bikes, "elec2": _electricity, "bank": _bank}


def real_streams(folder, names):
    for name in names:
        for measure, figure in STREAMS[name](folder):
            yield {"Stream": name, "Measure": measure, "Result": figure}
