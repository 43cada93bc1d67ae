"""The report: one file of HTML that opens offline, and one module for each of its sections."""
