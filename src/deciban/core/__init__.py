"""The one model: features, counts, likelihoods, weights and explanations. No input or output."""
