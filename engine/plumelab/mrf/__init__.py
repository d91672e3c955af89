"""Binary Markov random fields: the autologistic model, its samplers and its minimum cut."""
