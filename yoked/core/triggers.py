"""The trigger codes that a session sends besides the task's own.

Every code fits in 8 bits and avoids 250-255, at which unused trigger lines often rest.
"""

TASK_CODES = range(1, 100)
RESPONSE_CODES = range(100, 120)
BLOCK_CODES = range(120, 150)
COUNTER_CODES = range(150, 250)


def response_code(choice_index: int) -> int:
    """Sent when a key is pressed; the index counts in the task's `choices`."""
    return RESPONSE_CODES[choice_index]


def block_code(block: int) -> int:
    """Sent before a block's first trial."""
    return BLOCK_CODES[block % len(BLOCK_CODES)]


def counter_code(trial: int) -> int:
    """Sent before every trial, so that a recording can be matched to its trials anywhere."""
    return COUNTER_CODES[trial % len(COUNTER_CODES)]
