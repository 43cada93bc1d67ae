"""The report's sections and figures on EEG."""
