"""The Pyro model, its likelihoods and its optimisers: the only code that imports torch."""
