"""Accuracy, response times, sensitivity and bias, and their tests."""
