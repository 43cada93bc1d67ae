"""Probabilistic information processing in humans and recurrent neural networks."""
