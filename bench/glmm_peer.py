"""Times glmm.fit for bench/glmm.R, by the rule of time_call() in bench/frame.R."""

import importlib.metadata
import statistics
import sys
import time

import glmm
import numpy


def main(path, formula, family, nodes, *names):
    data = dict(zip(names, numpy.fromfile(path).reshape(len(names), -1)))
    data["id"] = data["id"].astype(numpy.int64)

    def once():
        start = time.perf_counter()
        fit = glmm.fit(data, formula, family, nagq=int(nodes))
        return time.perf_counter() - start, fit

    first, fit = once()
    seconds = [first] if first >= 3 else []
    while sum(seconds) < 0.5:
        seconds.append(once()[0])
    print("term,estimate,seconds")
    for term, estimate in zip(fit.names, fit.beta):
        print(term, float(estimate), statistics.median(seconds), sep=",")


if sys.argv[1] == "--version":
    print(importlib.metadata.version("glmm"))
else:
    main(*sys.argv[1:])
