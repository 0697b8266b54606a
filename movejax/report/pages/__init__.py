"""What the report says of each kind of result."""

from typing import Any

from movejax.errors import InputError
from movejax.fitting.batch.bootstrap import Bootstrap
from movejax.fitting.batch.fits import Fits
from movejax.fitting.bayes.posterior import Posterior
from movejax.fitting.results.custom import CustomFit
from movejax.fitting.results.fit import Fit
from movejax.models.model import Model
from movejax.report.pages.batch import BatchSubject, StatesBatchSubject
from movejax.report.pages.bootstrap import BootstrapSubject
from movejax.report.pages.custom import CustomSubject
from movejax.report.pages.fit import FitSubject
from movejax.report.pages.posterior import PosteriorSubject, StatesPosteriorSubject
from movejax.report.pages.subject import Subject
from movejax.report.pages.supervised import EvaluationSubject, TrainedSubject
from movejax.supervised.evaluation import Evaluation
from movejax.supervised.trained import Trained

SUBJECTS: dict[type, type[Subject]] = {
    Fit: FitSubject,
    CustomFit: CustomSubject,
    Fits: BatchSubject,
    Bootstrap: BootstrapSubject,
    Posterior: PosteriorSubject,
    Trained: TrainedSubject,
    Evaluation: EvaluationSubject,
}


def subject_of(result: Any, data: Any = None, track: Any = None) -> Subject:
    kind = next((own for own in type(result).__mro__ if own in SUBJECTS), None)
    if kind is None:
        raise InputError(f"There is no report of a {type(result).__name__}. Give the result of a fit.")
    if kind is Fits and isinstance(result.model, Model) and result.table["converged"].any():
        return StatesBatchSubject(result, data, track)
    if kind is Posterior and isinstance(result.fit, Fit):
        return StatesPosteriorSubject(result, data, track)
    return SUBJECTS[kind](result, data, track)
