"""From a model and data to a result, whichever model it is."""
