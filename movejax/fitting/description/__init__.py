"""The numbers and words that describe a result to a person. `movejax.report` draws them."""
