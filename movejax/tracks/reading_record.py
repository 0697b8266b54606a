"""The account of how an input was read."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class FileRecord:
    """One file or DataFrame. Each of its rows is either kept or listed under `dropped`.

    Attributes:
        name: The file's name.
        form: What kind of file it was taken for, such as "text, utf-8, separated by ','".
        rows: How many rows it has, empty ones aside.
        columns: The column or columns used for each meaning, such as `{"x": "location-long"}`.
        dropped: For each reason, the numbers of the rows that were dropped. A file's rows are numbered
            as a spreadsheet shows them, and a DataFrame's by position, from 0.
    """

    name: str
    form: str
    rows: int
    columns: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, np.ndarray] = field(default_factory=dict)
