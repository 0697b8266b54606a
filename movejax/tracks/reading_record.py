"""The account of how each input was read, and of what became of its rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from movejax.tracks.wording import counted


@dataclass
class FileRecord:
    """One file, sheet or DataFrame. Each of its rows is either kept or listed under `dropped`.

    A file's rows are numbered as a spreadsheet shows them, and a DataFrame's by position, from 0.

    Attributes:
        name: The file's name.
        form: What it was taken for, such as "text (utf-8), separated by ','".
        rows: How many rows it has below the header, empty ones aside.
        columns: The column used for each of id, time, x and y.
        dropped: The numbers of the rows that were dropped, by reason.
        blanked: The numbers of the rows that were kept without their position, by reason.
    """

    name: str
    form: str
    rows: int
    columns: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, list[int]] = field(default_factory=dict)
    blanked: dict[str, list[int]] = field(default_factory=dict)


@dataclass
class Ledger:
    """Removes fixes and records that it did. Frames are indexed by (position in `files`, row number)."""

    files: list[FileRecord] = field(default_factory=list)

    def drop(self, fixes: pd.DataFrame, which: np.ndarray, reason: str) -> pd.DataFrame:
        if not which.any():
            return fixes
        for record, rows in self._rows(fixes.index[which]):
            record.dropped.setdefault(reason, []).extend(rows)
        return fixes[~which]

    def blank(self, fixes: pd.DataFrame, which: np.ndarray, reason: str) -> pd.DataFrame:
        if not which.any():
            return fixes
        for record, rows in self._rows(fixes.index[which]):
            record.blanked.setdefault(reason, []).extend(rows)
        return fixes.assign(x=fixes["x"].mask(which), y=fixes["y"].mask(which))

    def notes(self) -> list[str]:
        accounts = {
            "dropped": [record.dropped for record in self.files],
            "kept without a position": [record.blanked for record in self.files],
        }
        return [
            f"{counted(sum(len(rows.get(reason, ())) for rows in by_file), 'row')} {fate}: {reason}"
            for fate, by_file in accounts.items()
            for reason in dict.fromkeys(reason for rows in by_file for reason in rows)
        ]

    def _rows(self, index: pd.Index) -> list[tuple[FileRecord, list[int]]]:
        files, rows = index.get_level_values(0).to_numpy(), index.get_level_values(1).to_numpy()
        return [(self.files[file], np.sort(rows[files == file]).tolist()) for file in np.unique(files)]
