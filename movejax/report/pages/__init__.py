"""What the report says of each kind of result."""

from typing import Any

from movejax.errors import InputError
from movejax.fitting.custom_result import CustomFit
from movejax.fitting.result import Fit
from movejax.report.pages.custom import CustomSubject
from movejax.report.pages.fit import FitSubject
from movejax.report.pages.subject import Subject

SUBJECTS: dict[type, type[Subject]] = {Fit: FitSubject, CustomFit: CustomSubject}


def subject_of(result: Any, data: Any = None, track: Any = None) -> Subject:
    kind = next((own for own in type(result).__mro__ if own in SUBJECTS), None)
    if kind is None:
        raise InputError(f"There is no report of a {type(result).__name__}. Give the result of a fit.")
    return SUBJECTS[kind](result, data, track)
