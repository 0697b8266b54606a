"""Forward, smoothing, Viterbi and path sampling. Arrays in, arrays out."""
