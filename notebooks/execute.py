"""Execute the notebooks, and write each beside its source as an .ipynb file with its pictures.

python notebooks/execute.py [NOTEBOOK.py ...]
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

FOLDER = Path(__file__).resolve().parent


def execute(notebook, **environment):
    """Fill in a notebook's outputs. The kernel listens on sockets in a private folder, not on the network."""
    with TemporaryDirectory() as private:
        config = Config(KernelManager={"transport": "ipc", "ip": f"{private}/kernel"})
        client = NotebookClient(notebook, kernel_name="python3", config=config, record_timing=False)
        client.execute(cwd=FOLDER, env=os.environ | {"MPLBACKEND": "inline"} | environment)


if __name__ == "__main__":
    for source in map(Path, sys.argv[1:] or sorted(FOLDER.glob("[0-9]*.py"))):
        notebook = jupytext.read(source)
        execute(notebook)
        nbformat.write(notebook, source.with_suffix(".ipynb"))
        print(source.with_suffix(".ipynb"))
