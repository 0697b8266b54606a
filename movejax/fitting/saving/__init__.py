"""Results as versioned JSON. docs/saving.md describes the format."""

from movejax.fitting.saving.document import Saveable, fingerprint, load

__all__ = ["Saveable", "fingerprint", "load"]
