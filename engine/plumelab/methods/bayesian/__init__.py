"""Bayesian choice of mixture: evidences, priors, and the sampler that joins them."""
