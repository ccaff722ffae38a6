"""The interface of ipyexperiments, so that a notebook written for it changes only its import."""

from reclaim.ipyexperiments.ipyexperiments import (
    IPyExperiments,
    IPyExperimentsCPU,
    IPyExperimentsGPU,
    IPyExperimentsPytorch,
)

__all__ = ["IPyExperiments", "IPyExperimentsCPU", "IPyExperimentsGPU", "IPyExperimentsPytorch"]

__version__ = "0.1.29"  # of the interface, which is what old notebooks check
