"""The viewer with four panes: probe_viewer.py PATH [soak]. Prints its timings as JSON."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

from brainmri_app.application import open_window
from timing import median_ms, ms_since_launch, resident_mb

path = Path(sys.argv[1])
application, window = open_window([path])
session, viewer, timings, stalls = window.session, window.viewer, {}, []


def until(condition):
    while not condition():
        start = time.perf_counter()
        application.processEvents()
        time.sleep(0.001)
        stalls.append(1000 * (time.perf_counter() - start))
    application.processEvents()


def analysed():
    return session.reading and session.reading.findings and not session.loading.busy and not session.finding.busy


def timed(action, values, repeats=60):
    values = itertools.cycle(values)
    return median_ms(lambda: (action(next(values)), application.processEvents()), repeats)


def finish():
    print(json.dumps(timings), flush=True)
    window.close()
    os._exit(0)


until(lambda: viewer.panes[0].shown)
timings["launch"] = ms_since_launch()
stalls.clear()
until(analysed)
timings |= {"answer": ms_since_launch(), "stall": max(stalls, default=0), "memory": resident_mb()}

if "soak" in sys.argv:
    for number in range(120):
        window.commands["next_case"].trigger()
        until(analysed)
        if number == 19:
            timings["memory_before"] = resident_mb()
    timings["memory_after"] = resident_mb()
    finish()

count, rows, columns = session.reading.series.pixels.shape
if count > 1:
    timings["step"] = timed(session.set_slice, range(count // 4, count), 100)
    session.set_slice(count // 2)
for name, values in {"xi": range(16, 40), "threshold": range(100, 200, 3), "radius": range(2, 24)}.items():
    timings[name] = timed(window.parameters.controls[name].slider.setValue, values)
    session.set_parameters(**session.recipe.model.settings)
timings["window"] = timed(lambda high: viewer.set_look(window=(0, high)), range(200, 300))
window.commands["brush"].trigger()
viewer.tool.press(session.reading, (rows / 2, columns / 3))
timings["brush"] = timed(
    lambda n: (viewer.tool.drag(session.reading, (rows / 2, columns / 3 + n)), viewer.redraw()), range(60)
)
viewer.tool.release(session.reading, (0, 0))
timings["undo"] = timed(lambda name: window.commands[name].trigger(), ["undo", "redo"], 20)
if count > 1:
    until(analysed)
    window.commands["three_planes"].trigger()
    timings["reformat"] = timed(
        lambda n: viewer.move_crossing((count // 3 + n, rows // 3 + n, columns // 3 + n)), range(30)
    )
    session.close_case()
    start = time.perf_counter()
    session.open_paths([path])
    until(lambda: viewer.panes[0].shown)
    timings["first_slice"] = 1000 * (time.perf_counter() - start)
finish()
